from importlib import import_module

from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "loomweb.chat"

    def ready(self) -> None:
        # These register their functions as they are imported.
        import_module("loomweb.chat.commands")
        import_module("loomweb.chat.git_commands")
        import_module("loomweb.chat.receivers")
