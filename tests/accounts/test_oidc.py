import httpx
import pytest
from oidc_provider_mock import run_server_in_thread

from loomweb.base import environment
from loomweb.base.errors import BadInput
from tests.support.pages import Visitor

SETTING = "LOOMWEB_OIDC_VERIFIED_DOMAINS"


def callback_for(authorize, subject):
    return httpx.post(authorize, data={"sub": subject}, trust_env=False).headers["Location"]


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    with run_server_in_thread() as running:
        yield f"http://127.0.0.1:{running.server_port}"


@pytest.fixture
def sign_on(start_server, provider):
    """Gives a server with one invitation, and a function from claims to the page they lead to."""

    def start(**settings):
        server = start_server(
            LOOMWEB_OIDC_ISSUER=provider,
            LOOMWEB_OIDC_CLIENT_ID="loom",
            LOOMWEB_OIDC_CLIENT_SECRET="s",
            **settings,
        )
        server.run("adduser", "member", "--email", "Member@example.com")

        def landing(subject, **claims):
            httpx.put(
                f"{provider}/users/{subject}", json=claims, trust_env=False
            ).raise_for_status()
            visitor = Visitor(server.url)
            authorize = visitor.submit("/oidc/sso/login/").headers["Location"]
            return visitor.get(callback_for(authorize, subject), follow_redirects=True).text

        return server, landing

    return start


def test_only_an_invited_and_verified_address_signs_in(sign_on):
    server, landing = sign_on()
    assert SETTING in landing("silent", email="member@example.com")
    refusal = "No account has your verified email address"
    assert refusal in landing("stranger", email="stranger@example.com", email_verified=True)
    assert refusal in landing("claimant", email="member@example.com", email_verified=False)
    for _ in range(2):
        assert 'site-user">member<' in landing(
            "real", email="member@example.com", email_verified=True
        )
    assert refusal in landing("successor", email="member@example.com", email_verified=True)
    assert "user.linked" in server.run("audit", "export").stdout


def test_a_listed_domain_needs_no_claim_but_does_not_override_one(sign_on):
    server, landing = sign_on(**{SETTING: "example.net, @Example.COM"})
    for number, domain in enumerate(["example.org", "sub.example.com", "notexample.com"]):
        server.run("adduser", f"guest{number}", "--email", f"guest@{domain}")
        assert f"list its domain in {SETTING}" in landing(domain, email=f"guest@{domain}")
    for claim in (False, "false"):
        page = landing("claimant", email="member@example.com", email_verified=claim)
        assert "yours is not verified" in page
    assert "sent none" in landing("nameless", name="Member")
    assert "invite it" in landing("stranger", email="stranger@example.com")
    assert 'site-user">member<' in landing("real", email="member@example.com")


@pytest.mark.parametrize("value", ["*", "*.example.com", "a.com b.com", "me@example.com"])
def test_what_is_no_domain_is_refused(monkeypatch, value):
    monkeypatch.setenv(SETTING, value)
    with pytest.raises(BadInput, match=SETTING):
        environment.domains(SETTING)


def test_a_new_address_moves_single_sign_on_to_its_holder(sign_on):
    server, landing = sign_on(**{SETTING: "example.com"})
    assert 'site-user">member<' in landing("first", email="member@example.com")
    server.run("adduser", "member", "--reset", "--email", "right@example.com")
    assert "invite it" in landing("first", email="member@example.com")
    assert 'site-user">member<' in landing("second", email="Right@Example.com")


def test_a_provider_that_is_down_leads_back_to_the_sign_in_page(start_server, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    with run_server_in_thread() as running:
        server = start_server(
            LOOMWEB_OIDC_ISSUER=f"http://127.0.0.1:{running.server_port}",
            LOOMWEB_OIDC_CLIENT_ID="loom",
            LOOMWEB_OIDC_CLIENT_SECRET="s",
        )
        visitor = Visitor(server.url)
        callback = callback_for(visitor.submit("/oidc/sso/login/").headers["Location"], "real")
    running.server_close()
    visitor.follow_redirects = True
    for page in visitor.get(callback), visitor.submit("/oidc/sso/login/", next="/inbox"):
        assert page.url.path == "/sign-in" and "provider did not answer" in page.text
    assert 'name="next" value="/inbox"' in page.text
    assert "Use single sign-on" in visitor.get("/oidc/sso/login/").text
    assert "ConnectionError" in (log := server.log.read_text()) and "Traceback" not in log
