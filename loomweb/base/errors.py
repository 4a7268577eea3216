"""Refusals. Pages, the API, sockets and commands each present them in their own way."""


class Refusal(Exception):
    """Its text is for the user, and names the cause and the fix."""

    status = 422


class BadInput(Refusal):
    pass


class NotAllowed(Refusal):
    status = 403


class NotFound(Refusal):
    """Also for what exists but is not this user's to see."""

    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class TooFast(Refusal):
    status = 429
