import httpx
import pytest
from oidc_provider_mock import run_server_in_thread

from tests.support.pages import Visitor


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    with run_server_in_thread() as running:
        yield f"http://127.0.0.1:{running.server_port}"


def test_only_an_invited_and_verified_address_signs_in(start_server, provider):
    server = start_server(
        LOOMWEB_OIDC_ISSUER=provider, LOOMWEB_OIDC_CLIENT_ID="loom", LOOMWEB_OIDC_CLIENT_SECRET="s"
    )
    server.run("adduser", "member", "--email", "Member@example.com")

    def landing(subject, **claims):
        httpx.put(f"{provider}/users/{subject}", json=claims, trust_env=False).raise_for_status()
        visitor = Visitor(server.url)
        authorize = visitor.submit("/oidc/sso/login/").headers["Location"]
        callback = httpx.post(authorize, data={"sub": subject}, trust_env=False).headers["Location"]
        return visitor.get(callback, follow_redirects=True).text

    refusal = "No account has your verified email address"
    assert refusal in landing("stranger", email="stranger@example.com", email_verified=True)
    assert refusal in landing("claimant", email="member@example.com", email_verified=False)
    for _ in range(2):
        assert 'site-user">member<' in landing(
            "real", email="member@example.com", email_verified=True
        )
    assert refusal in landing("successor", email="member@example.com", email_verified=True)
    assert "user.linked" in server.run("audit", "export").stdout
