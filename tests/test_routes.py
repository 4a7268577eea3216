"""Every route, as every kind of person. A new route fails until its answers are written down."""

import re

from django.urls import URLResolver, get_resolver
from websockets.exceptions import InvalidStatus

from loomweb.api import api
from loomweb.chat.web.urls import SOCKETS
from tests.support.audit import latest_record
from tests.support.files import lay_out, skill_files
from tests.support.pages import Visitor
from tests.support.uploads import picture, send_with

PEOPLE = ["stranger", "outsider", "member", "approver", "auditor", "admin"]
# "in" is the sign-in page. A POST has no fields, so whoever may use it gets its form or a 422.
ANYONE = "200 200 200 200 200 200"
SIGNED_IN = "in 200 200 200 200 200"
IN_PROJECT = "in 404 200 200 404 200"
ADMIN = "in 403 403 403 403 200"
AUDIT = "in 403 403 403 200 200"
PROJECT = "projects/<int:project_id>"
CHAT = "api/chats/<chat_id>"

# The chat is the approver's, and shared with the project.
ANSWERS = {
    "GET healthz": ANYONE,
    "GET readyz": ANYONE,
    "GET sign-in": ANYONE,
    "GET sign-in/<slug:secret>": "404 302 302 302 302 302",
    "GET welcome/<slug:secret>": "404 404 404 404 404 404",
    "GET not-saved": "in 302 302 302 302 302",
    "GET account": SIGNED_IN,
    "POST account/password": SIGNED_IN,
    "POST account/tokens": SIGNED_IN,
    "POST account/tokens/<int:token_id>/revoke": "in 404 404 404 404 404",
    "POST account/git-tokens": SIGNED_IN,
    "POST account/git-tokens/remove": "in 422 422 422 422 422",
    "POST account/mcp-secrets/remove": "in 302 302 302 302 302",
    "POST account/commits": "in 302 302 302 302 302",
    "GET people": ADMIN,
    "POST people": ADMIN,
    "POST people/<int:user_id>": "in 403 403 403 403 422",
    "GET ": SIGNED_IN,
    "GET models": SIGNED_IN,
    "GET models/download": ADMIN,
    "POST models/download": "in 403 403 403 403 422",
    "GET models/keys": SIGNED_IN,
    "POST models/keys/own": "in 302 302 302 302 302",
    "POST models/keys/own/remove": "in 302 302 302 302 302",
    "POST models/keys/servers": ADMIN,
    "POST models/keys/servers/<int:server_id>": "in 403 403 403 403 302",
    "POST models/keys/servers/<int:server_id>/remove": "in 403 403 403 403 302",
    "GET usage": SIGNED_IN,
    "GET usage/export.csv": SIGNED_IN,
    "POST usage/budgets": ADMIN,
    "POST usage/budgets/remove": "in 403 403 403 403 302",
    "GET api/usage": "401 200 200 200 200 200",
    "GET inbox": SIGNED_IN,
    "GET projects": SIGNED_IN,
    "POST projects/example": "in 302 302 302 403 302",
    "POST projects/clones": "in 200 200 200 403 200",
    "GET projects/clones/<slug:key>": "in 404 404 404 404 404",
    "GET projects/clones/<slug:key>/progress": "in 404 404 404 404 404",
    "POST projects/clones/<slug:key>/dismiss": "in 302 302 302 302 302",
    "GET libraries": SIGNED_IN,
    "POST libraries": ADMIN,
    "POST libraries/<int:project_id>/source": "in 403 403 403 403 404",
    "POST libraries/<int:project_id>/everywhere": "in 403 403 403 403 404",
    "GET libraries/<int:library_id>/subscribers": "in 404 404 404 403 404",
    "POST libraries/<int:library_id>/subscribers": "in 404 404 404 403 404",
    "GET skills": SIGNED_IN,
    "GET skills/<slug:digest>": IN_PROJECT,
    "GET skills/<slug:digest>/raw": IN_PROJECT,
    f"POST {PROJECT}/subscriptions/<int:library_id>": "in 404 403 422 404 422",
    "GET global-folders": ADMIN,
    "POST global-folders/<int:folder_id>/remove": "in 403 403 403 403 404",
    "GET rules": ADMIN,
    "POST rules/<int:rule_id>/remove": "in 403 403 403 403 404",
    f"GET {PROJECT}": IN_PROJECT,
    f"GET {PROJECT}/review": IN_PROJECT,
    f"GET {PROJECT}/review/<slug:digest>": IN_PROJECT,
    f"GET {PROJECT}/review/<slug:digest>/raw": IN_PROJECT,
    f"GET {PROJECT}/history": IN_PROJECT,
    f"GET {PROJECT}/commands": IN_PROJECT,
    f"POST {PROJECT}/commands/hosts": "in 404 403 200 404 200",
    f"POST {PROJECT}/commands/rules": "in 404 403 200 404 200",
    f"POST {PROJECT}/commands/remove": "in 404 403 302 404 302",
    f"POST {PROJECT}/commands/auto": "in 404 403 403 404 302",
    f"GET {PROJECT}/mcp-secrets": "in 404 200 200 404 403",
    f"POST {PROJECT}/mcp-secrets/give": "in 404 302 302 404 403",
    f"POST {PROJECT}/mcp-secrets/take-back": "in 404 302 302 404 403",
    f"GET {PROJECT}/compare": IN_PROJECT,
    f"POST {PROJECT}/lock": "in 404 403 200 404 200",
    f"POST {PROJECT}/lock/key": "in 404 403 302 404 302",
    f"POST {PROJECT}/settings": "in 404 403 200 404 200",
    f"POST {PROJECT}/skill-dirs": "in 404 403 302 404 302",
    f"POST {PROJECT}/remote": "in 404 403 302 404 302",
    f"POST {PROJECT}/update": "in 404 302 302 404 403",
    f"POST {PROJECT}/move": "in 404 403 200 404 200",
    f"POST {PROJECT}/members": "in 404 403 200 404 200",
    f"POST {PROJECT}/members/remove": "in 404 403 404 404 404",
    f"POST {PROJECT}/decide": "in 404 403 422 404 403",
    f"POST {PROJECT}/withdraw": "in 404 403 404 404 404",
    f"POST {PROJECT}/request": "in 404 302 302 404 403",
    f"POST {PROJECT}/chats": "in 404 302 302 404 403",
    "GET chats/<uuid:chat_id>": "in 404 200 200 404 404",
    "GET chats/<uuid:chat_id>/before/<int:before>": "in 404 200 200 404 404",
    "GET chats/<uuid:chat_id>/changes": "in 404 403 200 404 404",
    "GET admin/": AUDIT,
    "GET admin/login/": "in 403 403 403 302 302",
    "POST admin/verify/": AUDIT,
    "GET admin/digest/<slug:digest>/": AUDIT,
    "GET admin/digest/<slug:digest>/raw": AUDIT,
    "GET admin/turn/<int:number>/": AUDIT,
    "GET admin/unsandboxed/": AUDIT,
    "GET admin/skills/": AUDIT,
    "GET admin/audit/record/": AUDIT,
    "GET admin/audit/record/<int:number>/": AUDIT,
    "GET admin/audit/record/export.<slug:format>": AUDIT,
    "GET api/": "in 404 404 404 404 404",
    "GET ^api/": "404 404 404 404 404 404",
    "GET api/docs": "401 200 200 200 200 200",
    "GET api/openapi.json": "401 200 200 200 200 200",
    "GET api/git-tokens": "401 200 200 200 200 200",
    "PUT api/git-tokens": "401 422 422 422 422 422",
    "DELETE api/git-tokens/<host>": "401 404 404 404 404 404",
    "GET api/mcp-secrets": "401 200 200 200 200 200",
    "DELETE api/mcp-secrets/<name>": "401 404 404 404 404 404",
    f"GET api/{PROJECT}/mcp-secrets": "401 404 200 200 404 403",
    f"PUT api/{PROJECT}/mcp-secrets/<digest>/<name>": "401 404 409 409 404 403",
    f"DELETE api/{PROJECT}/mcp-secrets/<digest>/<name>": "401 404 404 404 404 403",
    "GET api/paths": "401 200 200 200 403 200",
    "GET api/projects": "401 200 200 200 200 200",
    "POST api/projects": "401 403 200 200 403 200",
    f"GET api/{PROJECT}": "401 404 200 200 404 200",
    f"PATCH api/{PROJECT}": "401 404 403 200 404 200",
    f"PUT api/{PROJECT}/remote": "401 422 422 422 422 422",
    f"POST api/{PROJECT}/update": "401 404 422 422 404 403",
    f"POST api/{PROJECT}/move": "401 404 403 200 404 200",
    f"GET api/{PROJECT}/review": "401 404 200 200 404 200",
    f"GET api/{PROJECT}/lock": "401 404 200 200 404 200",
    f"POST api/{PROJECT}/lock": "401 404 403 200 404 200",
    f"POST api/{PROJECT}/lock/key": "401 404 403 200 404 200",
    f"GET api/{PROJECT}/members": "401 404 200 200 404 200",
    f"PUT api/{PROJECT}/members/<username>": "401 404 403 200 404 200",
    f"DELETE api/{PROJECT}/members/<username>": "401 404 403 204 404 404",
    f"POST api/{PROJECT}/trust": "401 404 403 200 404 403",
    f"POST api/{PROJECT}/withdraw": "401 404 403 200 404 404",
    f"POST api/{PROJECT}/requests": "401 404 200 200 404 403",
    "GET api/libraries": "401 200 200 200 200 200",
    "POST api/libraries": "401 422 422 422 422 422",
    "PATCH api/libraries/<int:project_id>": "401 403 403 403 403 404",
    "GET api/skills": "401 200 200 200 200 200",
    "GET api/skills/<digest>": "401 404 200 200 404 200",
    "GET api/subscriptions": "401 403 403 403 403 200",
    f"GET api/{PROJECT}/subscriptions": "401 404 200 200 404 200",
    **{
        f"{method} api/{start}subscriptions/<int:library_id>{skill}": answers
        for start, answers in [
            ("", "401 403 403 403 403 404"),
            (f"{PROJECT}/", "401 404 403 404 404 404"),
        ]
        for method in ("PUT", "DELETE")
        for skill in ("", "/<name>")
    },
    "GET api/global-folders": "401 403 403 403 403 200",
    "PUT api/global-folders": "401 403 403 403 403 422",
    "DELETE api/global-folders/<int:folder_id>": "401 403 403 403 403 404",
    "GET api/rules": "401 403 403 403 403 200",
    "PUT api/rules": "401 403 403 403 403 200",
    "DELETE api/rules/<int:rule_id>": "401 403 403 403 403 404",
    "GET api/chats": "401 200 200 200 200 200",
    "POST api/chats": "401 404 200 200 404 403",
    f"GET {CHAT}": "401 404 200 200 404 404",
    f"GET {CHAT}/events": "401 404 200 200 404 404",
    f"GET {CHAT}/skills": "401 404 200 200 404 404",
    f"GET {CHAT}/skill": "401 404 200 200 404 404",
    f"GET {CHAT}/export": "401 404 200 200 404 404",
    f"GET {CHAT}/model": "401 404 403 200 404 404",
    f"GET {CHAT}/files": "401 404 403 200 404 404",
    f"GET {CHAT}/file": "401 404 403 200 404 404",
    f"GET {CHAT}/file/view": "401 404 403 200 404 404",
    f"GET {CHAT}/file/picture": "401 404 403 422 404 404",
    f"POST {CHAT}/files/existing": "401 404 403 200 404 404",
    f"PATCH {CHAT}": "401 404 403 200 404 404",
    f"POST {CHAT}/fork": "401 404 403 200 404 404",
    f"DELETE {CHAT}/queue/<int:message_id>": "401 404 403 409 404 404",
    f"POST {CHAT}/attachments": "401 422 422 422 422 422",
    f"GET {CHAT}/attachments/<attachment_id>": "401 404 200 200 404 404",
    f"GET {CHAT}/pictures/<picture>": "401 404 200 200 404 404",
    f"DELETE {CHAT}/attachments/<attachment_id>": "401 404 403 409 404 404",
    f"GET {CHAT}/mcp": "401 404 403 200 404 404",
    f"PATCH {CHAT}/mcp": "401 404 403 404 404 404",
    f"GET {CHAT}/jobs": "401 404 403 200 404 404",
    f"POST {CHAT}/jobs/<int:number>/stop": "401 404 403 404 404 404",
    "GET recalls/new/<slug:digest>": AUDIT,
    "POST recalls/new/<slug:digest>": "in 403 403 403 403 422",
    "POST api/recalls": "401 403 403 403 403 200",
    "GET api/recalls": "401 403 403 403 200 200",
    "GET recalls": AUDIT,
    "GET recalls/<int:recall_id>": AUDIT,
    "GET recalls/<int:recall_id>/export.<slug:format>": AUDIT,
    "POST recalls/<int:recall_id>/lift": "in 403 403 403 403 302",
    "POST api/recalls/<int:recall_id>/lift": "401 403 403 403 403 200",
    "WS ws/updates": "403 101 101 101 101 101",
    "WS ws/chats/<uuid:chat_id>": "403 403 101 101 403 403",
    "WS ws/chats/<uuid:chat_id>/page": "403 403 101 101 403 403",
    # These end what the others need, so they come last.
    f"DELETE {CHAT}": "401 404 403 204 404 404",
    f"DELETE api/{PROJECT}": "401 404 403 204 404 404",
    f"POST {PROJECT}/remove": "in 404 403 302 404 404",
    "POST sign-out": "in in in in in in",
}


def routes(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern)


def test_every_route_has_its_answers():
    assert {*routes(get_resolver().url_patterns), *SOCKETS} == {
        line.partition(" ")[2] for line in ANSWERS
    }
    described = api.get_openapi_schema()["paths"]
    operations = {
        f"{method.upper()} {path[1:]}" for path in described for method in described[path]
    }
    assert operations <= {re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", line) for line in ANSWERS}


def answer(visitor, method, address, body):
    if method == "WS":
        try:
            with visitor.socket(address):
                return "101"
        except InvalidStatus as refusal:
            return str(refusal.response.status_code)
    if address.startswith("/api/"):
        response = visitor.request(
            method, address, json=body, headers={"X-CSRFToken": visitor.cookies["csrftoken"]}
        )
    else:
        response = visitor.get(address) if method == "GET" else visitor.submit(address)
    return (
        "in"
        if response.headers.get("Location", "").startswith("/sign-in")
        else str(response.status_code)
    )


def test_each_kind_of_person_gets_the_expected_answer(start_server, tmp_path):
    server = start_server()
    visitors = {"stranger": Visitor(server.url)}
    visitors["stranger"].get("/sign-in")
    for name in PEOPLE[1:]:
        link = server.run(
            "adduser", name, *[f"--{name}"] * (name in ("auditor", "admin"))
        ).stdout.split()[-1]
        visitors[name] = Visitor(server.url).accept(link)
    approver = server.client("approver")

    def new_project(name):
        project = approver.register(lay_out(tmp_path / name, {"AGENTS.md": "x"} | skill_files("a")))
        approver.api("PUT", f"/projects/{project}/members/member", role="member")
        approver.decide(project)
        return project

    project, spare = new_project("app"), new_project("spare")
    lay_out(tmp_path / "app", {"plain.txt": "x"})
    chat = approver.api("POST", "/chats", project=project)["id"]
    approver.api("PATCH", f"/chats/{chat}", shared=True)
    digest, skill = (
        item["digest"] for item in approver.api("GET", f"/projects/{project}/review")["items"]
    )
    [attached] = send_with(approver, approver.join(chat), {"a.png": picture()})[0]["attachments"]
    values = {
        "project_id": project,
        "chat_id": chat,
        "number": latest_record(server, "turn"),
        "username": "owner",
        "format": "csv",
    }
    values |= {"token_id": 999, "rule_id": 999, "secret": "unknown"}
    values |= {"attachment_id": attached["id"], "picture": attached["picture"]}
    body = {
        "path": str(tmp_path / "app"),
        "project": project,
        "role": "member",
        "decision": "no",
        "digest": digest,
        "kind": "ask",
        "name": "crier",
        "enabled": False,
        "paths": [],
    }

    got = {}
    for line in ANSWERS:
        method, _, route = line.partition(" ")
        values["project_id"] = spare if line.endswith(f"{PROJECT}/remove") else project
        values["digest"] = skill if "skills/<" in route else digest
        address = "/" + re.sub(
            r"<(?:\w+:)?(\w+)>",
            lambda m: str(values.get(m[1], 1)),
            route.replace("^api/", "api/nothing"),
        )
        query = "" if "admin/audit" in route else "?file=AGENTS.md&path=AGENTS.md&name=a"
        query = "?file=SKILL.md" if route.startswith("skills/") else query
        query = "?path=plain.txt" if route.startswith(f"{CHAT}/file") else query
        got[line] = " ".join(
            answer(visitors[name], method, address + query, body) for name in PEOPLE
        )
    assert got == ANSWERS
    assert "Traceback" not in server.log.read_text()
