import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from loomweb.accounts.actions import add_user
from loomweb.audit.actions import record

RECORDS = "/admin/audit/record/"


@pytest.fixture
def auditor(db, client):
    client.force_login(add_user("auditor", "auditor", actor="owner"))
    record("decision.always", actor="approver", project="/app", digests=["ab" * 32])
    record("decision.never", actor="<b>", project="/app-two", digests=["cd" * 32])
    return client


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"project": "/app", "actor": "", "kind": "", "since": "", "until": "", "q": ""}, [2]),
        ({"actor": "<b>"}, [3]),
        ({"kind": "decision.always"}, [2]),
        ({"q": " CDCD "}, [3]),
        ({"q": "' OR 1=1 --"}, []),
        ({"until": "2020-01-01"}, []),
        ({"since": "today", "until": "today"}, [3, 2, 1]),
    ],
)
def test_records_are_filtered_and_searched(auditor, query, found):
    today = str(timezone.now().date())
    page = auditor.get(
        RECORDS, {key: value.replace("today", today) for key, value in query.items()}
    )
    assert [row.id for row in page.context["cl"].result_list] == found and "<b>" not in page.text


def test_a_bad_date_is_named(auditor):
    page = auditor.get(RECORDS, {"since": "soon"})
    assert page.status_code == 422 and "soon" in page.text


def test_the_list_makes_a_fixed_number_of_queries(auditor):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert auditor.get(RECORDS).status_code == 200
        return len(captured)

    few = queries()
    for number in range(120):
        record("turn", actor=f"user{number}", digests=[f"{number:064}"])
    assert queries() == few


@pytest.mark.parametrize("route", ["add/", "2/change/", "2/delete/", ""])
def test_not_even_a_superuser_can_add_change_or_delete(auditor, route):
    auditor.force_login(add_user("admin", "admin", actor="owner"))
    before = auditor.get(f"{RECORDS}2/").context["record"].seal
    auditor.post(
        RECORDS + route,
        {"action": "delete_selected", "_selected_action": 2, "post": "yes", "actor": "x"},
    )
    assert auditor.get(f"{RECORDS}2/").context["record"].seal == before
    assert auditor.get(RECORDS).context["cl"].result_count == 4


def test_the_overview_charts_decisions_and_the_button_verifies(auditor):
    today = auditor.get("/admin/").context["days"][-1]
    assert (today.approving, today.refusing) == (1, 1)
    assert "The chain is whole" in auditor.post("/admin/verify/").text
    assert "cut off" in auditor.post("/admin/verify/", {"head": f"9:{'0' * 64}"}).text


def test_a_mistyped_head_is_kept_beside_its_error(auditor):
    page = auditor.post("/admin/verify/", {"head": "3:abc"})
    assert page.status_code == 422 and 'value="3:abc"' in page.text and "is whole" not in page.text
