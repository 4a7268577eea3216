"""pip, npm and git work through the proxy as they come, and behind a company's proxy too."""

import io
import json
import os
import shutil
import sys
import tarfile
import zipfile

import pytest

from tests.support.git_host import GitHost

PYTHON = os.path.realpath(sys.executable)
pytestmark = [
    pytest.mark.parametrize("tls", [False, True]),
    pytest.mark.parametrize("behind_a_company", [False, True]),
]


@pytest.fixture
def through(request, shell, names, authority, monkeypatch, behind_a_company):
    """Runs a command with one host allowed, and checks the way that it took."""
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))

    async def run(command, host):
        listed = [host, f"127.0.0.1:{host.rpartition(':')[2]}"]
        if behind_a_company:
            gateway, listed = request.getfixturevalue("gateway"), [host]
            names.clear()
        output = await shell(command, listed)
        assert not output.failed, output.text
        assert (output.reached, output.refused) == ((host,), ())
        assert not behind_a_company or gateway.seen
        return output.text

    return run


async def test_pip_installs(through, site, tls):
    index, wheel = site(tls=tls), io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("herb.py", "print('lovage')")
        files.writestr("herb-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: herb\nVersion: 1")
        files.writestr("herb-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        files.writestr("herb-1.dist-info/RECORD", "")
    index.pages["/simple/herb/"] = b'<a href="/herb-1-py3-none-any.whl">herb</a>'
    index.pages["/herb-1-py3-none-any.whl"] = wheel.getvalue()
    trust = "" if tls else f"--trusted-host {index.host}"
    pip = f"PIP_CONFIG_FILE=/dev/null {PYTHON} -m pip --isolated --disable-pip-version-check"
    install = f"{pip} install -q {trust} -i {index.url}/simple -t got herb"
    assert "lovage" in await through(f"{install} && {PYTHON} got/herb.py", index.host)


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
async def test_npm_installs(through, site, root, tls):
    registry, packed = site(tls=tls), io.BytesIO()
    package = {"name": "herb", "version": "1.0.0"}
    with tarfile.open(fileobj=packed, mode="w:gz") as files:
        for name, text in ("package.json", json.dumps(package)), ("index.js", "console.log(6*7)"):
            (member := tarfile.TarInfo(f"package/{name}")).size = len(text)
            files.addfile(member, io.BytesIO(text.encode()))
    versions = {"1.0.0": package | {"dist": {"tarball": f"{registry.url}/herb.tgz"}}}
    listing = {"name": "herb", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    registry.pages |= {"/herb": json.dumps(listing).encode(), "/herb.tgz": packed.getvalue()}
    (root / "package.json").write_text("{}")
    npm = f"npm --registry {registry.url} --no-audit --no-update-notifier"
    result = await through(f"{npm} install herb && node -e 'require(\"herb\")'", registry.host)
    assert "\n42" in result


async def test_git_clones_and_pushes(through, names, authority, tmp_path, tls):
    names["forge.test"], forge = ["127.0.0.1"], GitHost(tmp_path / "forge", ada="pw")
    if tls:
        context = authority.context_for("forge.test")
        forge.http.socket = context.wrap_socket(forge.http.socket, server_side=True)
    with forge:
        forge.commit({"a.txt": "lovage"})
        host = f"forge.test:{forge.http.server_port}"
        url = f"{'https' if tls else 'http'}://ada:pw@{host}/app.git"
        clone = f"git clone -q {url} /tmp/app && cd /tmp/app"
        # Past a megabyte, git sends its body in chunks.
        push = "head -c 2000000 /dev/urandom >b && git add b && git commit -qm b && git push"
        result = await through(f"{clone} && cat a.txt && {push}", host)
    assert "lovage" in result and "main -> main" in result
