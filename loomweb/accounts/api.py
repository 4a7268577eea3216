"""A person's git tokens over JSON. No answer holds a token."""

from django.http import HttpRequest
from ninja import Router, Schema, Status

from loomweb.accounts import git_settings
from loomweb.accounts.credentials import person

router = Router(tags=["account"])


class GitTokenOut(Schema):
    host: str
    username: str = ""


class GitTokenIn(GitTokenOut):
    token: str


@router.get("/git-tokens", response=list[GitTokenOut])
def list_git_tokens(request: HttpRequest) -> list[GitTokenOut]:
    kept = git_settings.tokens_of(person(request))
    return [GitTokenOut(host=secret.name, username=secret.login) for secret in kept]


@router.put("/git-tokens", response=GitTokenOut)
def keep_git_token(request: HttpRequest, body: GitTokenIn) -> GitTokenOut:
    secret = git_settings.keep_token(person(request), body.host, body.token, body.username)
    return GitTokenOut(host=secret.name, username=secret.login)


@router.delete("/git-tokens/{host}", response={204: None})
def forget_git_token(request: HttpRequest, host: str) -> Status[None]:
    git_settings.forget_token(person(request), host)
    return Status(204, None)
