"""Counts each request once, when it is made. No chat's log is ever read for this."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from loomweb.chat.delivery.bus import bus, chat_topic
from loomweb.chat.delivery.news import Changed
from loomweb.chat.model_choice import Route
from loomweb.chat.models import Chat, DailyUsage
from loomweb.chat.usage.money import DOLLAR
from loomweb.providers.prices import Tokens, price_of
from loomweb.server import prepared
from loomweb.server.database import one_writer

SUMMED = ("requests", "input", "output", "cached", "cost", "unpriced", "estimated")
FIELDS = [field for field in DailyUsage._meta.concrete_fields if not field.primary_key]
TABLE = DailyUsage._meta.db_table
# The ORM's upsert can only replace a value.
ADD = "INSERT INTO {} ({}) VALUES ({}) ON CONFLICT ({}) DO UPDATE SET {}".format(
    TABLE,
    ", ".join(f'"{field.column}"' for field in FIELDS),
    ", ".join(["%s"] * len(FIELDS)),
    '"user_id", "day", "project_number", "model", "key"',
    ", ".join(f'"{name}" = {TABLE}."{name}" + excluded."{name}"' for name in SUMMED),
)


def cost_of(tokens: Tokens, route: Route) -> int:
    """0 if it is not known."""
    model = route.model.name.partition(":")[2]
    price = route.server and price_of(tokens, model, route.server.address)
    return round(price * DOLLAR) if price else 0


def count(chat: Chat, route: Route, tokens: Tokens) -> None:
    """Also for a chat that was deleted while the model spoke."""
    cost = cost_of(tokens, route)
    request = DailyUsage(
        user_id=chat.author_id,
        day=timezone.localdate(),
        project_number=chat.project_id,
        project=chat.project.path,
        model=route.model.name,
        key=route.whose_key,
        requests=1,
        input=tokens.input,
        output=tokens.output,
        cached=tokens.cached,
        cost=cost,
        unpriced=int(not cost),
        estimated=int(tokens.is_estimate),
    )
    with one_writer(), transaction.atomic():
        if cost or not chat.has_unpriced:
            change: dict[str, object] = (
                {"cost": F("cost") + cost} if cost else {"has_unpriced": True}
            )
            Chat.objects.filter(id=chat.id).update(**change)
            bus.publish_on_commit(chat_topic(chat.id), Changed("chat"))
        prepared.execute(ADD, [request], FIELDS)
    chat.has_unpriced |= not cost
