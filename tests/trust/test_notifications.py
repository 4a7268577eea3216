from datetime import timedelta

import pytest
from django.utils import timezone

from loomweb.base import environment
from loomweb.trust.actions import decisions, recalls, subscriptions
from loomweb.trust.mirror import assess
from loomweb.trust.models import Delivery, Notification, Project
from loomweb.trust.notifying import outbox
from loomweb.trust.notifying.endpoints import endpoints
from tests.support.channel import channel
from tests.support.files import lay_out, skill_files
from tests.support.libraries import install, new_library, shelved
from tests.support.server import wait_for


@pytest.fixture
def team(settings):
    with channel() as kept:
        settings.NOTIFY = [kept.url]

        def news():
            """Looked for twice, since each is told once."""
            kept.heard.clear()
            for _ in range(2):
                outbox.collect()
                while outbox.deliver_next(endpoints()[0]):
                    pass
            return [message.replace("http://127.0.0.1:8750", "") for message in kept.heard]

        kept.news = news
        yield kept


def test_a_request_is_told_once_with_no_word_of_an_item_or_a_comment(cast, team):
    Project.objects.update(name="@everyone <!here>")
    assert team.news() == []
    decisions.request_review(cast.member, cast.id, "about tansy")
    title = "member asks for a review in _everyone __here_"
    assert team.news() == [f"{title}\n2 items to review: /projects/{cast.id}/review"]
    decisions.request_review(cast.member, cast.id, "again")
    assert team.news() == []


def test_edits_are_told_once_an_hour_unless_someone_decides(cast, team):
    def edit(text):
        lay_out(cast.root, {"AGENTS.md": text})
        assess(cast.id)
        return [message.partition(":")[0] for message in team.news()]

    cast.decide(paths=["AGENTS.md"])
    assert team.news() == []
    cast.decide()
    assert edit("one") == ["app waits for a review\n1 item new or changed, 1 waiting"]
    assert not edit("two")
    Notification.objects.update(at=timezone.now() - timedelta(hours=2))
    assert len(team.news()) == 1
    cast.decide()
    assert len(edit("three")) == 1


def test_a_first_approval_of_two_is_told(cast, team):
    cast.need_two()
    cast.decide(paths=["AGENTS.md"])
    [message] = team.news()
    assert message.startswith("app needs another approval\n1 item still short of approvals")
    cast.decide(by=cast.member, paths=["AGENTS.md"])
    assert team.news() == []


def test_a_librarys_update_and_a_recall_are_told(cast, team):
    library = new_library(cast.admin, shelved("ship"))
    subscriptions.set_libraries(cast.approver, cast.id, [library.pk])
    other = Project.objects.create(path="/srv/other", name="other")
    subscriptions.change(cast.admin, other.pk, add=[subscriptions.Wanted(library.pk, "lint")])
    [approved] = assess(library.pk).offer.items
    for body in ("hazel", "sloe"):
        install(library, shelved("ship", body))
        [message] = team.news()
        assert message.startswith("The library team-skills waits for a review\n1 item new")
    recall = recalls.recall(cast.admin, approved.digest, "It leaks")
    where = "It was approved for 2 projects (team-skills, app)"
    assert team.news() == [f"admin recalled 1 item\n{where}: /recalls/{recall.pk}"]


def test_a_failed_send_is_tried_again_until_it_is_given_up(cast, team):
    team.status, sent = 500, 0
    decisions.request_review(cast.member, cast.id)
    for _ in range(len(outbox.RETRY_SECONDS) + 2):
        sent += len(team.news())
        Delivery.objects.exclude(due=None).update(due=timezone.now())
    assert sent == len(outbox.RETRY_SECONDS) + 1 and "500" in Delivery.objects.get().error


def test_urls_may_hold_commas(monkeypatch):
    monkeypatch.setenv("LIST", " mailto://a?to=b,c, json://d\r\njsons://e,")
    assert environment.urls("LIST") == ["mailto://a?to=b,c", "json://d", "jsons://e"]


def test_a_dead_endpoint_delays_no_other_and_doctor_shows_it(start_server, root):
    with channel(hangs=True) as dead, channel() as live:
        server = start_server(LOOMWEB_NOTIFY=f"{dead.url}?rto=600,{live.url}")
        for name in ("one", "two"):
            project = server.owner.register(lay_out(root / name, skill_files("obey")))
            server.owner.api("POST", f"/projects/{project}/requests", comment="")
        wait_for(lambda: len(live.heard) == 2 and dead.heard)
        assert len(dead.heard) == 1 and f"{server.url}/projects/{project}/review" in live.heard[1]
        server.stop()
    server.environment["LOOMWEB_NOTIFY"] = f"{dead.url},{live.url},nonsense://x"
    said = server.run("doctor", check=False)
    first, second, third = (line for line in said.stdout.splitlines() if " notify " in line)
    assert "FAIL" in first and "URL 1 (json)" in first and "onnection" in first
    assert "took its last message" in second and "does not know" in third
    assert "a-secret" not in said.stdout + said.stderr + server.log.read_text()
