import logging
import socket
import sys

import pytest

from loomweb import __version__
from loomweb.server.logs import Discreet
from tests.support.files import lay_out
from tests.support.model_server import Reply, ollama_description
from tests.support.pages import Visitor
from tests.support.services import free_port


@pytest.fixture
def loomweb(new_server):
    """Commands on a new data folder, with no server."""
    return new_server()


def test_help_lists_our_commands_and_the_version_works(loomweb):
    assert "serve [DIR]" in loomweb.run("--help").stdout.split("\n\n")[2]
    assert loomweb.run("--version").stdout == f"loomweb {__version__}\n"
    assert not (loomweb.home / "web").exists()


@pytest.mark.parametrize(
    ("arguments", "environment", "words"),
    [
        (["dance"], {}, "no command 'dance'"),
        (["scan", "/absent"], {}, "/absent does not exist"),
        (["trust", sys.executable, "--always"], {}, "is not a directory"),
        (["trust", "."], {}, "--always"),
        (["token", "nobody"], {}, "no user 'nobody'"),
        (["adduser", "two words"], {}, "two words"),
        (["audit", "verify", "--head", "x"], {}, "not a head"),
        (["serve", "--host", "0.0.0.0"], {}, "LOOMWEB_PUBLIC_URL"),
        (["serve", "--port", "99999"], {}, "not a port"),
        (["serve"], {"LOOMWEB_MODEL": "gpt"}, "'gpt' is not a model"),
        (["serve"], {"LOOMWEB_CONTEXT": "big"}, "LOOMWEB_CONTEXT is 'big'"),
        (["serve"], {"LOOMWEB_PUBLIC_URL": "loom.example"}, "LOOMWEB_PUBLIC_URL is"),
        (
            ["serve"],
            {"LOOMWEB_DATABASE_URL": f"postgresql://u:pw@127.0.0.1:{free_port()}/d"},
            "database failed",
        ),
        (["worker"], {}, "LOOMWEB_REDIS_URL"),
        (["backup", "/absent/file"], {}, "cannot write"),
        (["restore", __file__], {}, "not a whole Loomweb backup"),
        (["run", ".", "hi", "--allow", "rm"], {}, "no tool 'rm'"),
    ],
)
def test_a_mistake_gives_one_line(new_server, arguments, environment, words):
    failed = new_server(**environment).run(*arguments, check=False)
    assert failed.returncode == 1 and failed.stderr.count("\n") == 1 and words in failed.stderr


def test_a_port_in_use_names_the_fix(loomweb):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            "--port" in loomweb.run("serve", "--port", taken.getsockname()[1], check=False).stderr
        )


def test_trust_can_be_tied_to_the_digest_that_was_read(loomweb, root):
    lay_out(root, {"AGENTS.md": "quince"})
    assert (
        "has changed" in loomweb.run("trust", root, "--always", "--digest", "0", check=False).stderr
    )
    assert loomweb.run("trust", root, "--always").stdout.endswith("offers AGENTS.md: trusted\n")
    assert (loomweb.home / "web").stat().st_mode & 0o777 == 0o700


def test_doctor_passes_on_a_sound_machine_and_names_each_fix(loomweb, model):
    sound = loomweb.run("doctor").stdout
    assert "FAIL" not in sound and "2,048 processes" in sound
    model.pages["/api/show"] = ollama_description(2048, ["completion"])
    lay_out(loomweb.home, {"trusted-dirs.json": "{"})
    failed = loomweb.run("doctor", check=False)
    assert failed.returncode == 1
    assert all(
        fix in failed.stdout for fix in ("set LOOMWEB_CONTEXT", "choose one that can", "Repair it")
    )
    loomweb.environment["OLLAMA_HOST"] = f"127.0.0.1:{free_port()}"
    assert "ollama serve" in loomweb.run("doctor", check=False).stdout


def test_the_log_holds_no_secret_and_no_chat_text(start_server, model, root):
    server = start_server(LOOMWEB_MODEL="openai:m", OPENAI_API_KEY="sk-samphire")
    started = server.log.read_text()
    Visitor(server.url).get(server.sign_in_link)
    Visitor(server.url).post("/welcome/samphire-samphire-samphire")
    chat = server.owner.new_chat(server.owner.register(root))
    model.script(Reply("samphire", status=401), Reply(raw=b"data: samphire\n\n"))
    for _ in range(3):
        chat.turn("samphire")
    server.stop()
    assert "samphire" not in (logged := server.log.read_text().removeprefix(started))
    assert server.owner.token not in logged and "/sign-in/" not in logged


def test_a_logged_failure_has_its_place_and_type_and_not_its_text():
    try:
        int("".join(["samp", "hire"]))
    except ValueError:
        record = logging.makeLogRecord(
            {"msg": f"at /welcome/{'s' * 43}", "exc_info": sys.exc_info()}
        )
    line = Discreet().format(record)
    assert (
        "ValueError" in line and __file__ in line and "samphire" not in line and "sss" not in line
    )
