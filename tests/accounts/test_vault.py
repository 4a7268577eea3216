import zipfile

import pytest

from loomweb.accounts import actions, vault
from loomweb.accounts.git_settings import keep_token, set_commit_identity
from loomweb.accounts.models import Secret
from loomweb.audit.models import Record
from loomweb.base.errors import BadInput
from tests.support.git import commit, git
from tests.support.pages import Visitor


@pytest.fixture
def author(db):
    return actions.add_user("author", actor="test")


def test_a_token_is_replaced_and_only_its_host_is_audited(author):
    keep_token(author, "example.com", "quince")
    keep_token(author, "https://Example.com/team/app", " medlar\r\n")
    assert [vault.value_of(secret) for secret in Secret.objects.all()] == ["medlar"]
    stored = str([*Secret.objects.values(), *Record.objects.values()])
    assert "git: example.com" in stored and "medlar" not in stored


@pytest.mark.parametrize("token", ["", "a\nhost=other", "a\0", "\ud800", "a" * 8001])
def test_a_token_is_one_short_line(author, token):
    with pytest.raises(BadInput):
        keep_token(author, "example.com", token)


def test_a_row_given_to_another_person_or_host_does_not_decrypt(author):
    for change in ({"user": actions.owner()}, {"name": "example.org"}):
        kept = keep_token(author, "example.com", "quince")
        Secret.objects.filter(pk=kept.pk).update(**change)
        with pytest.raises(vault.Unreadable, match="enter it again"):
            vault.value_of(Secret.objects.get(pk=kept.pk))


def test_disabling_a_person_removes_their_secrets(author):
    keep_token(author, "example.com", "quince")
    actions.set_active(author, False, actor=actions.owner())
    assert not Secret.objects.exists()


@pytest.mark.parametrize(("name", "email"), [("a <b>", ""), ("...", ""), ("", "a"), ("", "a@b\nc")])
def test_an_author_that_git_would_mangle_is_refused(author, name, email):
    with pytest.raises(BadInput):
        set_commit_identity(author, name, email)


def test_a_malformed_request_does_not_get_its_token_back(server):
    for body in ({"host": "example.com", "token": ["quince"]}, ["quince"], {"token": "quince"}):
        response = server.owner.http.put("/api/git-tokens", json=body)
        assert response.status_code == 422 and "quince" not in response.text


def test_a_restored_token_works_only_with_the_key_that_no_backup_holds(new_server, tmp_path):
    old, new = new_server().start(), new_server()
    old.owner.api("PUT", "/git-tokens", host="example.com", token="quince")
    old.run("backup", backup := tmp_path / "backup.zip")
    key = (old.home / "web" / vault.KEY_FILE).read_bytes()
    with zipfile.ZipFile(backup) as files:
        everything = b"".join(map(files.read, files.namelist()))
    assert key not in everything and b"quince" not in everything
    new.run("restore", backup)
    visitor = Visitor(new.start().url)
    visitor.accept(new.run("adduser", "owner", "--reset").stdout.split()[-1])
    assert "cannot decrypt" in visitor.get("/account").text
    (new.home / "web" / vault.KEY_FILE).write_bytes(key)
    page = visitor.get("/account").text
    assert "example.com" in page and "cannot decrypt" not in page


def test_commits_carry_the_author_from_the_account_page(sandboxed, server, root, use):
    client = server.add_user("committer")
    visitor = Visitor(server.url).accept(client.invitation)
    visitor.submit("/account/commits", name='Zoë "Z" Tester', email="z@example.com")
    use(
        client.new_chat(client.register(commit(root))),
        "bash",
        command="git commit --allow-empty -m x",
    )
    assert git(root, "log", "-1", "--format=%an <%ae>") == 'Zoë "Z" Tester <z@example.com>'
