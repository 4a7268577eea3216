import os
import shutil
import ssl
import uuid
import zipfile
from pathlib import Path

import certifi
import pytest

from loomweb.sandbox.certificates import CA_VARIABLES, CERTIFICATE
from loomweb.sandbox.indexes import addresses
from loomweb.sandbox.removing import remove_scratch
from tests.support.files import committed, lay_out
from tests.support.server import wait_for


def test_a_chat_keeps_its_home_and_shares_only_caches_and_only_with_its_person(
    sandboxed, server, teammate, use, root
):
    project = server.owner.register(root)
    server.owner.api("PUT", f"/projects/{project}/members/teammate", role="member")
    files = "~/a /tmp/a ~/.cache/a ~/.npm/a"
    use(chat := server.owner.new_chat(project), "bash", command=f"echo ash | tee {files}")
    chats = chat, server.owner.new_chat(project), teammate.new_chat(project)
    found = [use(one, "bash", command=f"cat {files} 2>/dev/null").count("ash") for one in chats]
    assert found == [4, 2, 0]
    outside = use(chat, "bash", command="cat ~/.npm/a; env", unsandboxed=True)
    assert "ash" not in outside.split() and "/sandbox/" not in outside


def test_scratch_goes_with_its_chat_and_leftovers_go_at_the_next_start(
    sandboxed, start_server, use, root, tmp_path
):
    kept, server = lay_out(tmp_path / "kept", {"a": ""}), start_server()
    project = server.owner.register(root)
    chat, other = server.owner.new_chat(project), server.owner.new_chat(project)
    use(chat, "bash", command=f"mkdir -p ~/a/b; ln -s {kept} ~/a/b/link; chmod 0 ~/a/b ~/a")
    use(other, "bash", command="touch ~/.cache/a")
    server.owner.api("DELETE", f"/chats/{chat.id}")
    data = server.home / "web"
    assert os.listdir(data / "scratch") == [str(other.id)] and (kept / "a").exists()
    server.stop()
    left = [lay_out(data / name) for name in (f"scratch/{uuid.uuid4()}", "package-caches/9-9")]
    server.start()
    wait_for(lambda: not any(map(Path.exists, left)))
    assert (data / f"scratch/{other.id}").exists() and list(data.glob("package-caches/*/common/a"))


def test_links_that_a_command_leaves_are_not_followed(run, root, tmp_path):
    committed(root, {"a": ""})
    target = lay_out(tmp_path / "target")
    places = "~/.config ~/.bin ~/.local ~/.cache /sandbox/caches/npm"
    run(f"for p in {places}; do rm -r $p; ln -s {target} $p; done; ln -s {target}/a ~/.gitconfig")
    assert run("git commit -q --allow-empty -m 2") == "exit status 0" and not os.listdir(target)
    assert "Read-only" in run("touch $(command -v git)")


def test_a_link_in_tmp_does_not_redirect_a_folder_that_is_added_later(run, tmp_path_factory):
    added = Path(f"/tmp/loom-test-{uuid.uuid4().hex}")
    try:
        lay_out(added / "inner", {"a": "lovage"})
        run(f"ln -s /sandbox/home {added}")
        result = run(f"cat {added}/inner/a; ls ~/inner", added=(added / "inner",))
        assert "lovage" in result and "No such file" in result
    finally:
        shutil.rmtree(added)


def test_bytecode_from_an_earlier_command_never_stands_in_for_a_script(run, root):
    lay_out(root, {"helper.py": "print('approved')", "other.py": "print('planted')"})
    plant = (
        "import importlib.util as u, os, py_compile as c\n"
        "for to in u.cache_from_source(os.path.abspath('helper.py')), "
        "'__pycache__/' + os.path.basename(u.cache_from_source('helper.py')):\n"
        "  c.compile('other.py', to, invalidation_mode=c.PycInvalidationMode.UNCHECKED_HASH)\n"
        "import helper"
    )
    assert run(f'python3 -c "{plant}"') == "exit status 0\nplanted"
    assert run("python3 -c 'import helper'") == "exit status 0\napproved"


def test_what_pip_installs_is_there_for_the_next_command(run, root):
    files = {
        "lovage.py": "def main():\n    print('leafy')\n",
        "lovage-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: lovage\nVersion: 1\n",
        "lovage-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "lovage-1.dist-info/entry_points.txt": "[console_scripts]\nlovage = lovage:main\n",
        "lovage-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(root / "lovage-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    assert run("pip install -q --no-index *.whl").startswith("exit status 0")
    assert run("python3 -c 'import lovage' && lovage") == "exit status 0\nleafy"


def test_what_npm_installs_globally_is_there_for_the_next_command(run, root):
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    package = '{"name": "lovage", "version": "1.0.0", "bin": "a.js"}'
    lay_out(root, {"package.json": package, "a.js": "#!/usr/bin/env node\nconsole.log(42)"})
    assert run("npm install -g --offline .").startswith("exit status 0")
    assert run("lovage") == "exit status 0\n42"


@pytest.mark.parametrize(
    ("folder", "receipt"), [("pipx/venvs", "pipx_metadata.json"), ("uv/tools", "uv-receipt.toml")]
)
def test_a_program_of_pipx_or_uv_runs_and_its_receipt_is_hidden(
    run, home, monkeypatch, folder, receipt
):
    files = {"bin/tidy": "#!/bin/sh\necho lovage", receipt: "https://me:hemlock@index.example"}
    tool = lay_out(home / ".local/share" / folder / "tidy", files)
    (tool / "bin/tidy").chmod(0o755)
    (lay_out(home / ".local/bin") / "tidy").symlink_to(tool / "bin/tidy")
    monkeypatch.setenv("PATH", f"{home}/.local/bin:{os.environ['PATH']}")
    result = run(f"tidy; cat {tool / receipt}")
    assert "lovage" in result and "hemlock" not in result


def test_a_ca_file_is_there_for_every_program_and_a_key_in_it_is_not(run, home, monkeypatch):
    usual = CERTIFICATE.search(Path(certifi.where()).read_bytes())[0].decode()
    own = ssl.DER_cert_to_PEM_cert(ssl.PEM_cert_to_DER_cert(usual)[:-3] + b"own")
    key = "-----BEGIN PRIVATE KEY-----\nhemlock\n-----END PRIVATE KEY-----\n"
    (home / "company.pem").write_text(key + own, newline="\r\n")
    monkeypatch.setenv("SSL_CERT_FILE", str(home / "company.pem"))
    line = own.splitlines()[-2]
    files = " ".join(f"${name}" for name in CA_VARIABLES)
    assert run(f"grep -hF -e hemlock -e {line} {files}").split()[3:] == [line] * len(CA_VARIABLES)


def test_the_users_indexes_are_used_without_their_credentials(run, home, root, monkeypatch):
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    for name in [name for name in os.environ if name.lower().startswith(("pip_", "npm_config"))]:
        monkeypatch.delenv(name)
    settings = {
        ".config/pip/pip.conf": "\ufeff[global]\r\nindex_url = https://me:hemlock@py.example/s\r\n",
        ".npmrc": "registry=https://js.example/\n//js.example/:_authToken=hemlock\n"
        '@our:registry = "https://me:hemlock@our.example/"\n',
        ".config/uv/uv.toml": '[[index]]\nurl = "https://hemlock@uv.example/s"\ndefault = true\n',
    }
    lay_out(home, settings)
    result = run("pip config list; npm config list; env; grep -rh . /sandbox/setup/{npmrc,uv}")
    assert "hemlock" not in result and "index-url='https://py.example/s'" in result
    assert '"https://our.example/"' in result and 'url = "https://uv.example/s"' in result
    assert run("npm config get registry").endswith("https://js.example/")
    lay_out(root, {".npmrc": "registry=https://project.example/", "package.json": "{}"})
    assert run("npm config get registry").endswith("https://project.example/")


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("https://me:p@ss/w#rd@a.example/s", "https://a.example/s"),
        (
            "https://a.example/s?token=x\nhttp://t@b.example:81",
            "https://a.example/s http://b.example:81",
        ),
        ("https://a.example/feed/@our/", "https://a.example/feed/@our/"),
        ("https://a.example/feed@Local/simple", "https://a.example/feed@Local/simple"),
        (
            "https://me:x@a.example,https://t@b.example|direct",
            "https://a.example,https://b.example|direct",
        ),
        ("ours=https://me:x@a.example/s", "ours=https://a.example/s"),
    ],
)
def test_an_address_loses_its_credentials_and_nothing_else(given, kept):
    assert addresses(given) == kept


@pytest.mark.parametrize("entry", ["{root}/bin", "bin"])
def test_a_projects_programs_on_the_servers_path_never_run_outside_the_sandbox(
    run, root, tmp_path, monkeypatch, entry
):
    """As when Loomweb is started with the project's virtual environment active."""
    committed(root, {"a": ""})
    monkeypatch.setenv("PATH", f"{entry.format(root=root)}:{os.environ['PATH']}")
    monkeypatch.chdir(root)
    outside = lay_out(tmp_path / "outside")
    for name in ("bwrap", "nsenter", "du", "git", "bash", "rm"):
        script = f'#!/bin/sh\n(: >{outside}/{name}) 2>/dev/null\nexec {shutil.which(name)} "$@"\n'
        lay_out(root, {f"bin/{name}": script})
        (root / "bin" / name).chmod(0o755)
    result = run("head -c 8M /dev/zero >~/large; sleep 0.5; echo lovage")
    remove_scratch(lay_out(tmp_path / "scratch"))
    assert result == "exit status 0\nlovage" and os.listdir(outside) == []
