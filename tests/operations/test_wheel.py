import subprocess
import sys

import pytest

from tests.support.pages import Visitor
from tests.support.server import REPOSITORY, Server, text_of


def files_in(folder):
    return {path for path in folder.rglob("*") if "__pycache__" not in path.parts}


@pytest.mark.long
@pytest.mark.timeout(900)
def test_the_wheel_runs_the_main_job_from_any_directory(tmp_path, model, monkeypatch):
    def run(*command):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    monkeypatch.chdir(tmp_path)
    run(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", REPOSITORY)
    run(sys.executable, "-m", "venv", "venv")
    run(
        "venv/bin/pip",
        "install",
        "--constraint",
        REPOSITORY / "requirements.txt",
        *tmp_path.glob("dist/*.whl"),
    )
    installed = files_in(tmp_path / "venv")

    server = Server(
        tmp_path / "server", model, [str(tmp_path / "venv/bin/loomweb")], LOOMWEB_DATABASE_URL=""
    )
    try:
        visitor = Visitor(server.start().url)
        visitor.get(server.sign_in_link)
        project = int(visitor.submit("/projects/example").headers["Location"].rpartition("/")[2])
        assert "AGENTS.md, 2 skills" in visitor.get(f"/projects/{project}/review").text
        server.owner.decide(project)
        chat = server.owner.new_chat(project)
        assert text_of(chat.turn("/skill:review"), "assistant_message") == "ok"
        assert (
            visitor.get(f"/chats/{chat.id}").is_success
            and visitor.get("/static/js/chat/page.js").is_success
        )
    finally:
        server.stop()
    assert files_in(tmp_path / "venv") == installed
