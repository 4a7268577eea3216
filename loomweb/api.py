"""The JSON API, put together from each app's routes."""

from ninja import NinjaAPI

api = NinjaAPI(title="Loomweb")
