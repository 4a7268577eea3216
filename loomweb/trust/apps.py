from importlib import import_module

from django.apps import AppConfig


class TrustConfig(AppConfig):
    name = "loomweb.trust"

    def ready(self) -> None:
        import_module("loomweb.trust.receivers")
