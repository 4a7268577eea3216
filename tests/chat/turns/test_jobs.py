import json
import secrets

import psutil
import pytest

from tests.support.files import committed, git, lay_out
from tests.support.model_server import calling
from tests.support.server import of_type, text_of, wait_for

pytestmark = pytest.mark.usefixtures("sandboxed")


class Sleeper:
    """A command whose processes can be found by their argument."""

    def __init__(self):
        self.seconds = f"600.{secrets.randbelow(10**9)}"
        self.command = f"setsid sleep {self.seconds} & sleep {self.seconds}"

    def lives(self):
        lines = (process.info["cmdline"] or () for process in psutil.process_iter(["cmdline"]))
        return any(self.seconds in word for line in lines for word in line)


@pytest.fixture
def start(use):
    def result(chat, **more):
        sleeper = Sleeper()
        assert "started" in use(chat, "bash", command=sleeper.command, background=True, **more)
        wait_for(sleeper.lives)
        return sleeper

    return result


@pytest.fixture
def chat(server, open_chat):
    yield (opened := open_chat())
    server.owner.http.delete(f"/api/chats/{opened.id}")


def jobs(client, chat):
    return client.api("GET", f"/chats/{chat.id}/jobs")


def ended(client, chat):
    return wait_for(lambda: [job for job in jobs(client, chat) if not job["running"]])[-1]


def audited(server):
    return server.run("audit", "export").stdout


def test_the_model_reads_only_what_is_new_and_stops_the_job(chat, use, model, root):
    chat.turn()
    assert "job_output" not in json.dumps(model.latest.body)
    steps = "printf 'one\\n 1%%'; until [ -e go ]; do sleep 0.1; done; printf '\\r99%%'; sleep 600"
    assert use(chat, "bash", command=steps, background=True).startswith("job 1 started")
    assert "job_output" in json.dumps(model.latest.body)

    def news():
        return wait_for(lambda: "no new" not in (r := use(chat, "job_output", None, job=1)) and r)

    assert news() == "job 1 is running\none\n 1%"
    (root / "go").touch()
    assert news() == "job 1 is running\n99%"
    stopped = use(chat, "KillShell", None, shell_id="1")
    assert stopped == "job 1 was ended: the model stopped it\n[no new output]"
    assert "Job 1" not in text_of(chat.turn(), "notice")
    assert use(chat, "job_output", None, job=7).endswith("no job 7. Its jobs are: 1")


@pytest.mark.parametrize("start", ["(sleep 1; echo late) &", "( (sleep 1; echo late) & );"])
def test_a_job_waits_for_its_children_and_its_end_is_told_once(server, chat, use, model, start):
    use(chat, "bash", command=f"{start} exit 3", background=True)
    assert ended(server.owner, chat)["output"] == "late\n"
    chat.turn(), chat.turn()
    assert json.dumps(model.latest.body).count("[Job 1 ended with exit status 3.]") == 1


@pytest.mark.parametrize(
    ("command", "is_said"),
    [
        ("sleep 60 &", True),
        ("set -eu; nohup sleep 60 >/dev/null 2>&1 & disown; exit 0", True),
        ("(sleep 60 &)", True),
        ("setsid --fork sleep 60", True),
        ("sleep 60 & exec true", True),
        ("sleep 60 & kill $!", False),
        ("true & wait", False),
        ("set -eu; : 'a & b'; [ $# = 0 ]", False),
    ],
)
def test_a_result_says_when_a_process_was_ended_with_its_shell(chat, use, command, is_said):
    status, _, rest = use(chat, "bash", command=command).partition("\n")
    assert status == "exit status 0"
    assert rest.startswith("[what this left running was ended") if is_said else rest == ""


def test_outside_the_sandbox_too_a_result_says_what_was_left_running(chat, use):
    assert "ended with its shell" in use(chat, "bash", command="sleep 60 &", unsandboxed=True)


def test_a_signal_to_a_command_is_its_status_and_adds_no_words(chat, use):
    assert use(chat, "bash", command="echo ash >&2; kill $$").split("\n")[:2] == [
        "exit status 143",
        "ash",
    ]
    assert use(chat, "bash", command="kill -KILL $$") == "exit status 137"


@pytest.mark.parametrize(
    ("method", "route", "body", "why"),
    [
        ("POST", "/jobs/1/stop", {}, "owner stopped it"),
        ("PATCH", "", {"read_only": True}, "the chat turned read-only"),
    ],
)
def test_a_person_ends_a_job_and_the_model_is_told(server, chat, start, method, route, body, why):
    sleeper = start(chat)
    server.owner.api(method, f"/chats/{chat.id}{route}", **body)
    assert ended(server.owner, chat)["why"] == why
    wait_for(lambda: not sleeper.lives(), 10)
    assert f"Job 1 was ended: {why}." in text_of(chat.turn(), "notice")


def test_a_job_ends_with_its_chat_and_the_audit_says_so(server, chat, start):
    sleeper = start(chat)
    server.owner.api("DELETE", f"/chats/{chat.id}")
    wait_for(lambda: not sleeper.lives(), 10)
    lines = [line for line in audited(server).splitlines() if chat.id in line]
    assert sum("its chat was deleted" in line for line in lines) == 1


def test_a_job_ends_with_its_owners_access(server, teammate, chat, start):
    server.owner.api("PUT", member := f"/projects/{chat.project}/members/teammate", role="member")
    sleeper = start(teammate.new_chat(chat.project))
    server.owner.api("DELETE", member)
    wait_for(lambda: not sleeper.lives(), 10)


def test_a_job_ends_with_its_owners_access_to_a_project_that_they_added(
    server, teammate, chat, start, tmp_path
):
    other = server.owner.register(folder := lay_out(tmp_path / "other"))
    for project in (chat.project, other):
        server.owner.api("PUT", f"/projects/{project}/members/teammate", role="member")
    (theirs := teammate.new_chat(chat.project)).turn(f"/add-dir {folder}")
    start(theirs)
    assert jobs(teammate, theirs)[0]["why"] == ""
    server.owner.api("DELETE", f"/projects/{other}/members/teammate")
    assert ended(teammate, theirs)["why"].endswith("was withdrawn")


def test_a_job_ends_when_a_folder_that_it_sees_becomes_someone_elses_project(
    server, teammate, chat, start, tmp_path
):
    server.owner.api("PUT", f"/projects/{chat.project}/members/teammate", role="member")
    (theirs := teammate.new_chat(chat.project)).turn(f"/add-dir {lay_out(tmp_path / 'shelf')}")
    start(theirs)
    server.owner.register(lay_out(tmp_path / "elsewhere"))
    assert jobs(teammate, theirs)[0]["why"] == ""
    server.owner.register(lay_out(tmp_path / "shelf/private"))
    assert ended(teammate, theirs)["why"].endswith("was withdrawn")


def test_a_timeout_ends_a_job(server, chat, use):
    use(chat, "bash", command="sleep 600", background=True, timeout=0.5)
    assert ended(server.owner, chat)["why"] == "its timeout of 0.5 s passed"


def test_a_job_that_changes_a_source_is_watched_while_it_lives(server, open_chat, use, model, root):
    chat = open_chat({"AGENTS.md": "lovage"}, decision="follow")
    steps = "until [ -e go ]; do sleep 0.1; done; echo hemlock >AGENTS.md; sleep 600"
    use(chat, "bash", command=steps, background=True)
    (root / "go").touch()
    wait_for(lambda: "hemlock" in (root / "AGENTS.md").read_text())
    chat.turn()
    assert "hemlock" not in model.latest.system and jobs(server.owner, chat)[0]["running"]
    server.owner.api("DELETE", f"/chats/{chat.id}")


def test_a_job_that_makes_a_guarded_path_is_ended_and_the_path_set_aside(server, chat, use, root):
    committed(root, {"a": ""})
    use(chat, "bash", command="echo .. >.git/commondir; sleep 600", background=True)
    job = ended(server.owner, chat)
    assert "sandbox protects" in job["why"] and "put back 1 path" in job["notes"]
    assert not (root / ".git/commondir").exists()


def test_a_job_outlives_a_commit_but_not_the_mount_on_gits_configuration(
    server, chat, start, use, root
):
    committed(root, {"a": ""})
    start(chat)
    assert "status 0" in use(chat, "bash", command="echo 1 >a; git commit -qam One; sleep 1.5")
    assert jobs(server.owner, chat)[0]["running"]
    git(root, "config", "pull.rebase", "true")
    assert "replaced" in ended(server.owner, chat)["why"]
    assert git(root, "config", "pull.rebase") == "true\n"


def test_a_chat_and_a_person_run_only_so_many(start_server, model, root, use):
    server = start_server()
    project, job = server.owner.register(root), {"command": "sleep 600", "background": True}
    for _ in range(2):
        model.script(*[calling("bash", **job)] * 6)
        *started, refused = of_type(
            server.owner.new_chat(project).turn(answer="chat"), "tool_result"
        )
        assert not any(result["failed"] for result in started)
        assert "a chat may run 5 jobs at once" in refused["text"]
    assert "a person may run 10" in use(server.owner.new_chat(project), "bash", **job)


def test_an_idle_chats_jobs_end(start_server, root, start):
    server = start_server(LOOMWEB_JOB_IDLE_SECONDS="3")
    sleeper = start(chat := server.owner.new_chat(server.owner.register(root)))
    wait_for(lambda: not sleeper.lives())
    ended(server.owner, chat)
    assert "Job 1 was ended: the chat was idle for 3 seconds." in text_of(chat.turn(), "notice")


@pytest.mark.parametrize("how", ["kill", "stop"])
@pytest.mark.parametrize("unsandboxed", [False, True])
def test_a_job_ends_with_the_server_and_is_in_the_audit(start_server, root, use, how, unsandboxed):
    server, sleeper = start_server(), Sleeper()
    chat = server.owner.new_chat(server.owner.register(root))
    # Without a sandbox, only the command's own process group can be ended.
    command = sleeper.command.removeprefix("setsid ") if unsandboxed else sleeper.command
    use(chat, "bash", command=f": >begun; {command}", background=True, unsandboxed=unsandboxed)
    wait_for((root / "begun").exists)
    getattr(server, how)()
    wait_for(lambda: not sleeper.lives(), 10)
    assert any(command in line and "allowed_by" in line for line in audited(server).splitlines())
    chat = server.start().owner.join(chat.id, after=len(server.owner.events(chat.id)))
    assert "Job 1 was ended: the server stopped." in text_of(chat.turn(), "notice")
    assert audited(server).count("the server stopped") == 1


def test_loomweb_run_ends_its_jobs(new_server, model, root):
    server, sleeper = new_server(), Sleeper()
    job = calling("bash", command=f"echo up; {sleeper.command}", background=True)
    model.script(job, calling("job_output", job=1))
    assert "is running" in server.run("run", root, "go", "--auto", "--json").stdout
    wait_for(lambda: not sleeper.lives(), 10)
    assert "`loomweb run` exited" in audited(server)


def test_a_job_ends_when_one_of_its_hosts_is_withdrawn(server, chat, start, model):
    route = f"/projects/{chat.project}"
    server.owner.api("PATCH", route, allowed_hosts=[model.url.removeprefix("http://")])
    start(chat)
    assert jobs(server.owner, chat)[0]["why"] == ""
    server.owner.api("PATCH", route, allowed_hosts=[])
    assert ended(server.owner, chat)["why"].endswith("was withdrawn")
