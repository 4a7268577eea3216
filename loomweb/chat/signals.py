from django.dispatch import Signal

message_queued = Signal()  # chat_id; sent after commit
