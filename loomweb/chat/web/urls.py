from typing import Any

from django.urls import path

from loomweb.chat.web import global_folders, model_views, views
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
]

SOCKETS: dict[str, Any] = {
    "ws/chats/<uuid:chat_id>": ChatSocket.as_asgi(),
    "ws/chats/<uuid:chat_id>/page": PageSocket.as_asgi(),
    "ws/updates": UpdatesSocket.as_asgi(),
}
