"""What chats do when the apps below them, which may not import this one, speak."""

from uuid import UUID

from django.contrib.auth.models import User
from django.dispatch import receiver

from loomweb.accounts.signals import access_changed
from loomweb.base.errors import BadInput
from loomweb.chat.access import chat_for
from loomweb.chat.delivery.bus import bus, project_topic, user_topic
from loomweb.chat.delivery.news import Changed
from loomweb.trust.access import member_ids
from loomweb.trust.models import Project
from loomweb.trust.signals import chat_named, trust_changed


@receiver(trust_changed)
def pass_on_trust(project_id: int, **kwargs: object) -> None:
    bus.publish_on_commit(project_topic(project_id), Changed("trust"))
    for user_id in member_ids(project_id):
        bus.publish_on_commit(user_topic(user_id), Changed("activity"))


@receiver(access_changed)
def pass_on_access(user_id: int, **kwargs: object) -> None:
    bus.publish_on_commit(user_topic(user_id), Changed("access"))


@receiver(chat_named)
def own_chat_in(project: Project, user: User, chat_id: str, **kwargs: object) -> UUID:
    chat = chat_for(user, chat_id, write=True)
    if chat.project_id != project.pk:
        raise BadInput(f"the chat {chat.id} is in another project")
    return chat.id
