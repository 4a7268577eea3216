import subprocess
import sys

import pytest

from tests.support.files import lay_out, skill_files


@pytest.mark.parametrize(
    ("route", "body", "words"),
    [
        ("/api/projects", {"path": 3}, "path is 3"),
        ("/api/projects", {}, "either a path or a url"),
        ("/api/projects/1/move", {}, "path: Field required"),
        ("/api/projects/1/trust", {"decision": "maybe"}, 'decision is "maybe"'),
        ("/api/projects", {"path": "/a\0b"}, "/a\\x00b"),
    ],
)
def test_bad_input_is_named(server, route, body, words):
    answer = server.owner.http.post(route, json=body)
    assert answer.status_code == 422 and words in answer.json()["detail"]


@pytest.mark.long
@pytest.mark.parametrize("with_ids", [True, False])
def test_schemathesis_gets_no_500(start_server, root, tmp_path, with_ids):
    # A team server, so that a generated path can name nothing outside this test's folder.
    server = start_server(LOOMWEB_PUBLIC_URL="http://127.0.0.1", LOOMWEB_PROJECT_ROOTS=str(root))
    project = server.owner.register(lay_out(root, {"AGENTS.md": "x"} | skill_files("a")))
    server.owner.decide(project)
    chat = server.owner.new_chat(project)
    chat.turn()
    # Real ids take the requests past "not found"; what would delete them runs without ids.
    ids = f'[parameters]\nproject_id = {project}\nchat_id = "{chat.id}"\n'
    lay_out(tmp_path, {"schemathesis.toml": ids if with_ids else ""})
    spared = ["--exclude-operation-id-regex", "remove_project|delete_chat|remove_member"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/openapi.json"]
    command += spared if with_ids else []
    command += ["-H", f"Authorization: Bearer {server.owner.token}"]
    command += ["--checks", "not_a_server_error", "--phases", "coverage,fuzzing"]
    command += ["--seed", "1", "--max-examples", "15"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in server.log.read_text()
