"""A person's git tokens and MCP secrets over JSON. No answer holds a value."""

from django.http import HttpRequest
from ninja import Router, Schema, Status

from loomweb.accounts import git_settings, mcp_secrets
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


@router.get("/mcp-secrets", response=list[str])
def list_mcp_secrets(request: HttpRequest) -> list[str]:
    """The names of the values that you keep for MCP servers."""
    return [secret.name for secret in mcp_secrets.secrets_of(person(request))]


@router.delete("/mcp-secrets/{name}", response={204: None})
def forget_mcp_secret(request: HttpRequest, name: str) -> Status[None]:
    mcp_secrets.forget(person(request), name)
    return Status(204, None)
