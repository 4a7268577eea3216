"""Who is calling the API."""

from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja.security import HttpBearer, SessionAuth

from loomweb.accounts.credentials import user_of_token


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := user_of_token(token):
            request.user = user
        return user


class Cookie(SessionAuth):
    def __call__(self, request: HttpRequest) -> object:
        # A stranger is told to sign in, not that a CSRF token is missing.
        if "Authorization" in request.headers or not request.user.is_authenticated:
            return None
        return super().__call__(request)
