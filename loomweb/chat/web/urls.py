from typing import Any

from django.urls import path

from loomweb.chat.web import global_folders, keys, model_views, usage, views
from loomweb.chat.web.changes_panel import changes_panel
from loomweb.chat.web.sockets.chat import ChatSocket
from loomweb.chat.web.sockets.page import PageSocket
from loomweb.chat.web.sockets.updates import UpdatesSocket

urlpatterns = [
    path("", views.home, name="home"),
    path("projects/<int:project_id>/chats", views.new_chat, name="new-chat"),
    path("chats/<uuid:chat_id>", views.chat_page, name="chat"),
    path("chats/<uuid:chat_id>/before/<int:before>", views.older_events, name="older-events"),
    path("chats/<uuid:chat_id>/changes", changes_panel, name="changes"),
    path("global-folders", global_folders.folders_page, name="global-folders"),
    path(
        "global-folders/<int:folder_id>/remove", global_folders.remove, name="remove-global-folder"
    ),
    path("models", model_views.models_page, name="models"),
    path("models/download", model_views.download, name="download-model"),
    path("models/keys", keys.keys_page, name="keys"),
    path("models/keys/own", keys.keep_key, name="keep-model-key"),
    path("models/keys/own/remove", keys.forget_key, name="forget-model-key"),
    path("models/keys/servers", keys.add_server, name="add-model-server"),
    path("models/keys/servers/<int:server_id>", keys.set_server_key, name="set-server-key"),
    path(
        "models/keys/servers/<int:server_id>/remove", keys.remove_server, name="remove-model-server"
    ),
    path("usage", usage.usage_page, name="usage"),
    path("usage/export.csv", usage.export, name="export-usage"),
    path("usage/budgets", usage.set_budget, name="set-budget"),
    path("usage/budgets/remove", usage.remove_budget, name="remove-budget"),
]

SOCKETS: dict[str, Any] = {
    "ws/chats/<uuid:chat_id>": ChatSocket.as_asgi(),
    "ws/chats/<uuid:chat_id>/page": PageSocket.as_asgi(),
    "ws/updates": UpdatesSocket.as_asgi(),
}
