from importlib import import_module

from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "loomweb.chat"

    def ready(self) -> None:
        import_module("loomweb.chat.receivers")
