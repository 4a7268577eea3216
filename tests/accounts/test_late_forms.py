"""A form that comes too late, or an address that only takes forms, leads to a real page."""

import re

import pytest
from django.test import Client

from tests.support.pages import PASSWORD
from tests.test_routes import ANSWERS

FORM_ROUTES = [
    re.sub(r"<.*?>", "999", line.replace("POST ", "/"))
    for line in ANSWERS
    if line.startswith("POST ") and not line.startswith("POST api/")
]


@pytest.mark.parametrize(
    ("referer", "page"),
    [
        ("http://testserver/projects?page=2", "/projects?page=2"),
        ("http://testserver/account/password", "/account"),
        ("http://other.example/projects", "/account"),
        ("http://testserver//other.example", "/account"),
        ("http://[", "/account"),
        ("", "/account"),
    ],
)
def test_a_form_sent_after_the_session_ended_leads_back_to_its_page(member, client, referer, page):
    asked = client.post("/account/tokens", headers={"Referer": referer}, follow=True)
    assert "nothing was saved" in asked.text
    fields = {"username": "member", "password": PASSWORD, "next": asked.context["next"]}
    landing = client.post("/sign-in", fields, follow=True)
    assert landing.redirect_chain[-1][0] == page and "Nothing was saved" in landing.text
    assert not member.tokens.exists()


def test_the_way_back_leads_to_no_other_site(as_owner):
    assert as_owner.get("/not-saved?next=//other.example").url == "/"


def test_signing_out_twice_leads_to_a_plain_sign_in(db, client):
    assert client.post("/sign-out").url == "/sign-in"


def test_a_form_from_an_earlier_session_leads_back_to_its_page(member):
    client = Client(enforce_csrf_checks=True, headers={"Referer": "http://testserver/account"})
    assert client.post("/account/tokens").url.startswith("/sign-in")
    assert "needs cookies" in client.post("/sign-in").text
    client.force_login(member)
    client.get("/account")
    landing = client.post("/account/tokens", follow=True)
    assert landing.redirect_chain == [("/account", 302)] and "Nothing was saved" in landing.text
    assert client.post("/api/chats", {}, "application/json").status_code == 403
    assert "Nothing was saved" not in client.get("/account").text
    assert not member.tokens.exists()


def test_no_address_of_a_form_is_a_bare_page(as_owner, loom_home):
    for route in FORM_ROUTES:
        page = as_owner.get(route, headers={"Accept": "text/html"}, follow=True)
        assert page.status_code in (200, 404) and "<main" in page.text, route
    refused = as_owner.post("/sign-in/unknown")
    assert refused.status_code == 405 and refused["Allow"] == "GET" and "<main" in refused.text
    assert as_owner.get("/api/projects/1/trust").status_code == 405


def test_a_refused_form_offers_the_way_back(as_owner):
    page = as_owner.post("/projects/9/remove", headers={"Referer": "http://testserver/rules"}).text
    assert 'href="/rules">Go back' in page
