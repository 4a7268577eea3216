"""The compose file's commands and settings, behind a real nginx with our configuration."""

import json
import re
import ssl
import subprocess
import sys
from contextlib import ExitStack

import pytest
import yaml

from tests.support import services
from tests.support.files import lay_out
from tests.support.pages import PASSWORD, Visitor
from tests.support.server import REPOSITORY, wait_for

COMPOSE = yaml.safe_load((REPOSITORY / "deploy/compose.yaml").read_text())["services"]


@pytest.fixture
def background():
    with ExitStack() as stack:

        def start(command, **options):
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.terminate)
            return process

        yield start


def nginx_command(folder, port, upstream):
    if not (nginx := services.program("nginx")):
        pytest.skip("nginx is not installed")
    certificate = [
        "-subj",
        "/CN=localhost",
        "-addext",
        "subjectAltName=DNS:localhost",
        "-out",
        "certificate.pem",
    ]
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-keyout",
            "key.pem",
            *certificate,
        ],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    site = (REPOSITORY / "deploy/nginx.conf").read_text().replace("/etc/nginx/certs", str(folder))
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace(
        "web:8750", f"127.0.0.1:{upstream}"
    )
    frame = "daemon off; pid pid; events {} http { access_log off; %s }"
    scratch = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    lay_out(
        folder,
        {"nginx.conf": frame % (scratch + site)},
    )
    return [nginx, "-p", folder, "-e", "errors", "-c", "nginx.conf"]


@pytest.mark.long
def test_the_team_set_up_works_behind_nginx(
    new_server, postgresql, redis, background, root, tmp_path
):
    port = services.free_port()
    ours = {
        "LOOMWEB_PROJECT_ROOTS": str(root),
        "LOOMWEB_DATABASE_URL": services.new_database(postgresql),
        "LOOMWEB_REDIS_URL": redis.url,
    }
    assert set(ours) < set(COMPOSE["web"]["environment"])
    server = new_server(
        **COMPOSE["web"]["environment"] | ours, LOOMWEB_PUBLIC_URL=f"https://localhost:{port}"
    )
    web = [
        {"8750": str(server.port), "0.0.0.0": "127.0.0.1"}.get(word, word)
        for word in COMPOSE["web"]["command"]
    ]
    with server.log.open("w") as log:
        server.process = background(
            [*server.command, *web], env=server.environment, stdout=log, stderr=log
        )
        background(
            [*server.command, *COMPOSE["worker"]["command"]],
            env=server.environment,
            stdout=log,
            stderr=log,
        )
    background(nginx_command(lay_out(tmp_path / "proxy"), port, server.port))
    wait_for(server.answers)
    services.wait_for_port(port)
    probe = COMPOSE["web"]["healthcheck"]["test"][-1].replace("8750", str(server.port))
    subprocess.run([sys.executable, "-c", probe], check=True)
    assert "no issues" in server.run("check", "--deploy", "--fail-level", "WARNING").stdout

    trusting = ssl.create_default_context(cafile=tmp_path / "proxy/certificate.pem")
    visitor = Visitor(f"https://localhost:{port}", verify=trusting)
    assert "Secure" in visitor.get(server.sign_in_link).headers["Set-Cookie"]
    assert "outside" in visitor.submit("/projects", path=str(tmp_path)).text
    project = visitor.submit("/projects", path=str(root)).headers["Location"]
    chat = visitor.submit(f"{project}/chats").headers["Location"]
    with visitor.socket(f"/ws{chat}", ssl=trusting) as socket:
        socket.send(json.dumps({"type": "send", "text": "hello"}))
        assert wait_for(lambda: json.loads(socket.recv(60)).get("reason")) == "done"

    visitor.submit("/account/password", new_password1=PASSWORD, new_password2=PASSWORD)
    server.stop()
    server.start()
    assert len(re.findall("/sign-in/", server.log.read_text())) == 1


def test_the_image_runs_what_the_compose_file_does():
    [command] = re.findall("^CMD (.*)", (REPOSITORY / "Dockerfile").read_text(), re.M)
    assert json.loads(command) == COMPOSE["web"]["command"]
