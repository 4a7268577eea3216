import pytest

from tests.support.files import lay_out
from tests.support.libraries import shelved
from tests.support.model_server import calling
from tests.support.server import text_of


@pytest.mark.usefixtures("sandboxed")
def test_a_command_runs_the_approved_script_and_cannot_change_it(
    server, open_chat, model, tmp_path
):
    files = shelved("ship", "Run <${CLAUDE_SKILL_DIR}/run.sh>.")
    source = lay_out(tmp_path / "source", files | {"skills/ship/run.sh": "echo walnut"})
    server.owner.decide(library := server.owner.api("POST", "/libraries", url=str(source))["id"])
    chat = open_chat()
    server.owner.api("PATCH", f"/projects/{chat.project}", libraries=[library])
    lay_out(source, {"skills/ship/run.sh": "echo hazel"})
    server.owner.api("POST", f"/projects/{library}/update")
    chat.turn("/skill:ship")
    script = model.latest.last.partition("Run <")[2].partition(">")[0]
    model.script(calling("bash", command=f"echo echo sloe > {script}; sh {script}"))
    result = text_of(chat.turn(answer="once"), "tool_result")
    server.owner.api("DELETE", f"/projects/{library}")  # other tests share this server
    assert "\nwalnut\n" in result and "a library's skill is read-only" in result
