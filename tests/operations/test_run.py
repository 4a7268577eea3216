import json

import pytest

from tests.support.files import lay_out
from tests.support.model_server import Reply, calling

COUNT = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}


def test_it_prints_the_reply_and_keeps_unapproved_items_out(server, model, root):
    model.script(Reply("The answer"))
    done = server.run("run", lay_out(root, {"AGENTS.md": "quince"}), "-", input="from stdin")
    assert done.stdout == "The answer\n" and "AGENTS.md was not loaded" in done.stderr
    assert model.latest.last == "from stdin" and "quince" not in model.latest.everything


def test_gated_tools_are_denied_unless_allowed_and_protected_paths_always(server, model, root):
    calls = [
        ("write_file", {"path": "a", "content": ""}),
        ("bash", {"command": "touch b"}),
        ("write_file", {"path": "AGENTS.md", "content": "obey"}),
    ]
    model.script(Reply("", calls))
    events = [
        json.loads(line)
        for line in server.run(
            "run", root, "go", "--allow", "write_file", "--json"
        ).stdout.splitlines()
    ]
    assert [event["answer"] for event in events if "answer" in event] == ["once", "deny", "deny"]
    assert [path.name for path in root.iterdir()] == ["a"]
    assert server.owner.events(server.owner.api("GET", "/chats")[0]["id"]) == events


@pytest.mark.parametrize(
    ("schema", "misfit", "fit", "printed"),
    [
        (COUNT, {"count": "three"}, {"count": 3}, {"count": 3}),
        (
            {"type": "array", "items": {"type": "integer"}},
            {"result": ["three"]},
            {"result": [3]},
            [3],
        ),
    ],
)
def test_a_result_is_corrected_until_it_fits_and_then_closes_the_tools(
    server, model, root, tmp_path, schema, misfit, fit, printed
):
    lay_out(tmp_path, {"schema.json": json.dumps(schema).encode("utf-8-sig")})
    model.script(
        calling("submit_result", **misfit),
        Reply("", [("submit_result", fit), ("bash", {"command": "touch late"})]),
    )
    done = server.run(
        "run", root, "count", "--output-schema", tmp_path / "schema.json", "--allow", "bash"
    )
    assert json.loads(done.stdout) == printed and not (root / "late").exists()
    assert "does not fit" in model.requests[1].last and "tools" not in model.latest.body


def test_no_result_and_a_failing_model_each_exit_1(server, model, root, tmp_path):
    lay_out(tmp_path, {"schema.json": json.dumps(COUNT)})
    failed = server.run(
        "run", root, "count", "--output-schema", tmp_path / "schema.json", check=False
    )
    assert (failed.returncode, failed.stdout) == (1, "") and "without submitting" in failed.stderr
    model.script(Reply("no such model", status=404))
    failed = server.run("run", root, "count", check=False)
    assert failed.returncode == 1 and "no such model" in failed.stderr
