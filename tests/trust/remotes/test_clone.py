import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from loomweb.accounts.actions import owner
from loomweb.accounts.git_settings import keep_token
from loomweb.audit.models import Record
from loomweb.base.addresses import is_public
from loomweb.base.errors import BadInput, NotAllowed, Refusal
from loomweb.base.git_addresses import git_address, git_host
from loomweb.changes.remotes import relay
from loomweb.changes.remotes.relay import Relay
from loomweb.changes.remotes.route import Route
from loomweb.trust.actions import projects
from loomweb.trust.actions.cloning import clone
from loomweb.trust.actions.remote_access import route_for
from loomweb.trust.models import Project
from tests.support.files import lay_out
from tests.support.git import commit, git
from tests.support.git_host import GitHost
from tests.support.server import wait_for


@pytest.mark.parametrize(
    ("typed", "url", "folder"),
    [
        (' "HTTPS://me@Example.com:443/a/b.git/" ', "https://example.com/a/b.git", "b"),
        ("https://[::1]:8443/.git", "https://[::1]:8443/.git", "project"),
        ("https://example.com/a/%2e%2e", "https://example.com/a/%2e%2e", "project"),
        ("git@example.com:a/b.git", "git@example.com:a/b.git", "b"),
        ("ssh://git@example.com:2222/b", "ssh://git@example.com:2222/b", "b"),
        ("file:///srv/my app/.git", "file:///srv/my app/.git", "my-app"),
    ],
)
def test_an_address_is_read_as_people_paste_it(typed, url, folder):
    assert (git_address(typed).url, git_address(typed).folder_name) == (url, folder)


@pytest.mark.parametrize(
    "typed",
    [
        *("", "--upload-pack=hemlock", "ext::hemlock", "/srv/hemlock", "git://example.com/hemlock"),
        *("https://me:hemlock@example.com/a", "https://example.com/a?token=hemlock"),
        *("ssh://-hemlock/a", "ssh://-hemlock@example.com/a", "git@example.com:-hemlock"),
        *("https://example.com/a\nhemlock", "https://example.com:hemlock/", "file://hemlock/a"),
        *(
            "https://*.hemlock/a",
            "git clone https://example.com/hemlock",
            "https://a/" + "b" * 2000,
        ),
    ],
)
def test_anything_else_is_refused_and_not_repeated(typed):
    with pytest.raises(BadInput) as refusal:
        git_address(typed)
    assert "hemlock" not in str(refusal.value)


def test_a_host_is_spelt_one_way():
    typed = "Example.COM", "example.com:443", "https://example.com/a/b", "git@example.com:a/b"
    assert set(map(git_host, typed)) == {"example.com"}
    assert git_host("example.com:8443") == "example.com:8443"


def test_a_clone_is_a_project_with_its_remote(author, cloned, forge, roots):
    assert (cloned.root, cloned.remote) == (roots / "app", forge.url())
    assert git(cloned.root, "status", "-sb") == "## main...origin/main"
    assert git(cloned.root, "remote", "get-url", "origin") == forge.url()
    assert Record.objects.get(kind="git.clone").details == {"url": forge.url()}
    assert clone(author, forge.url().removesuffix(".git")) == cloned
    assert list(roots.iterdir()) == [cloned.root]


def test_progress_is_reported(author, forge):
    steps = []
    clone(author, forge.url(), lambda *step: steps.append(step))
    assert ("Receiving objects", 100) in steps


def test_over_https_a_token_goes_only_to_a_trusted_host(author, settings, monkeypatch, tmp_path):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=forge -addext"
    words = ["openssl", *request.split(), "subjectAltName=IP:127.0.0.1"]
    subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    secure = GitHost(tmp_path / "secure", **{"x-access-token": "sloe"})
    secure.http.socket = context.wrap_socket(secure.http.socket, server_side=True)
    settings.GIT_HOSTS = [secure.host]
    keep_token(author, secure.host, "sloe")
    with secure:
        url = secure.commit({"b": "x"}).replace("http:", "https:")
        with pytest.raises(Refusal, match="certificate"):
            clone(author, url)
        assert secure.seen == []
        monkeypatch.setenv("GIT_SSL_CAINFO", str(tmp_path / "cert"))
        assert (clone(author, url).root / "b").exists()


def test_a_second_person_needs_their_own_token_and_gets_their_own(cloned, colleague, forge, roots):
    with pytest.raises(Refusal, match="you have none for it"):
        clone(colleague, forge.url())
    assert list(roots.iterdir()) == [cloned.root]
    keep_token(colleague, forge.host, forge.passwords["colleague"], "colleague")
    assert clone(colleague, forge.url()).root == roots / "app-2"


def test_nobody_else_gets_at_a_clone_by_its_path(author, cloned, colleague):
    for _ in range(2):
        with pytest.raises(NotAllowed):
            clone(colleague, f"file://{cloned.root}/.git")
        with pytest.raises(NotAllowed):
            projects.register(colleague, cloned.path)
        if Project.objects.exists():
            projects.remove(author, cloned.pk)
    assert projects.register(author, cloned.path).project.remote == cloned.remote


def test_a_local_remote_must_be_inside_the_roots(author, roots, forge):
    (roots / "link").symlink_to(forge.bare())
    (roots / "pointer").mkdir()
    (roots / "pointer/.git").write_text(f"gitdir: {forge.bare()}\n")
    for path in (forge.bare(), roots / "link", roots / "../forge/app.git"):
        with pytest.raises(NotAllowed, match="outside this server's project folders"):
            clone(author, f"file://{path}")
    with pytest.raises(Refusal, match="no repository"):
        clone(author, f"file://{roots}/pointer")


def test_a_missing_or_shallow_repository_is_named(author, roots, forge):
    with pytest.raises(Refusal, match="no repository at"):
        clone(author, forge.url("absent"))
    forge.commit({"b": "x"})
    git(forge.folder, "clone", "-q", "--bare", "--depth=1", f"file://{forge.bare()}", "cut.git")
    with pytest.raises(Refusal, match="shallow"):
        clone(author, forge.url("cut"))
    assert not list(roots.iterdir()) and not Project.objects.exists()


def test_a_private_host_needs_an_admins_word(author, forge, settings):
    settings.GIT_HOSTS = ["127.0.0.1"]
    for url in (forge.url(), forge.url().replace("127.0.0.1", "localhost")):
        with pytest.raises(Refusal, match="LOOMWEB_GIT_HOSTS"):
            clone(author, url)
    assert forge.seen == []


def test_which_addresses_count_as_public():
    private = "10.0.0.1", "100.64.0.1", "fe80::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "0.0.0.0"
    assert not any(map(is_public, private)) and is_public("93.184.216.34")


def test_git_connects_to_the_address_that_was_checked(forge, tmp_path):
    forge.public = True
    # Nothing else would give this name an address, and it stays clear of any proxy.
    address = git_address(forge.url().replace("127.0.0.1", "forge.invalid"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        route = Route(address, pinned=("127.0.0.1",))
        assert Relay(tmp_path / "relay.git", route).default_branch() == "main"


def test_no_token_goes_over_plain_http_to_another_machine(author, settings):
    settings.GIT_HOSTS = ["forge.invalid"]
    keep_token(author, "forge.invalid", "sloe")
    tokens = [
        route_for(author, git_address(f"{s}://forge.invalid/a")).token for s in ("http", "https")
    ]
    assert tokens == ["", "sloe"]


@pytest.mark.parametrize("signed_in", [False, True])
def test_a_redirect_leads_nowhere(author, forge, tmp_path, signed_in):
    with GitHost(tmp_path / "other") as other:
        forge.redirect = lambda path, user: bool(user) == signed_in and f"http://{other.host}{path}"
        with pytest.raises(Refusal, match="redirect"):
            clone(author, forge.url())
        assert other.seen == []


def test_a_forge_may_insist_on_the_ending_git(author, forge):
    forge.redirect = lambda path, user: ".git/" not in path and path.replace("/app/", "/app.git/")
    assert (clone(author, forge.url().removesuffix(".git")).root / "a.txt").exists()


def test_only_a_personal_servers_owner_uses_its_keys_and_helper(
    colleague, forge, settings, monkeypatch, tmp_path
):
    answer = f"echo username=author; echo password={forge.passwords['author']}"
    home = lay_out(
        tmp_path / "me", {".gitconfig": f'[credential]\nhelper = "!f() {{ {answer}; }}; f"'}
    )
    monkeypatch.setenv("HOME", str(home))
    for team, user in ((True, owner()), (True, colleague), (False, colleague)):
        settings.TEAM_SERVER = team
        with pytest.raises(Refusal, match="you have none for it"):
            clone(user, forge.url())
        with pytest.raises(NotAllowed, match="server's own keys"):
            clone(user, "git@forge.invalid:app.git")
    settings.PROJECT_ROOTS = []
    assert clone(owner(), forge.url()).root == home / "loom-projects/app"

    # This stands in for ssh, and runs on this machine what git asks of the host.
    ssh = lay_out(home, {"ssh": 'for last; do :; done; exec sh -c "$last"'}) / "ssh"
    monkeypatch.setenv("GIT_SSH_COMMAND", f"sh {ssh}")
    first = commit(tmp_path / "first", {"b": "x"})
    assert (clone(owner(), f"git@forge.invalid:{first}").root / "b").exists()


def test_a_silent_host_is_given_up(author, roots, settings, monkeypatch):
    monkeypatch.setattr(relay, "ANSWER_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.GIT_HOSTS = [host := f"127.0.0.1:{silent.getsockname()[1]}"]
        with pytest.raises(Refusal, match=r"does not answer.*stopped after 0.5 seconds"):
            clone(author, f"http://{host}/app.git")
    assert not list(roots.iterdir())


def test_a_token_is_in_no_process_file_or_log(sandboxed, start_server, forge, tmp_path):
    roots, token = lay_out(tmp_path / "roots"), forge.passwords["author"]
    server = start_server(LOOMWEB_PROJECT_ROOTS=str(roots))
    forge.give_token(author := server.add_user("author"))
    assert author.api("GET", "/git-tokens") == [{"host": forge.host, "username": "author"}]
    forge.open.clear()
    with ThreadPoolExecutor() as pool:
        both = [pool.submit(author.api, "POST", "/projects", url=forge.url()) for _ in range(2)]
        wait_for(lambda: forge.seen)
        gits = psutil.Process(server.process.pid).children(recursive=True)
        shown = str([(process.cmdline(), process.environ()) for process in gits])
        forge.open.set()
    assert "ls-remote" in shown and token not in shown
    assert both[0].result()["id"] == both[1].result()["id"]
    files = [
        file for top in (server.home.parent, roots) for file in top.rglob("*") if file.is_file()
    ]
    assert not [file for file in files if token.encode() in file.read_bytes()]
    forge.commit({"b": "x"})
    updated = author.api("POST", f"/projects/{both[0].result()['id']}/update")
    assert updated["detail"] == "Brought 1 commit into main."
