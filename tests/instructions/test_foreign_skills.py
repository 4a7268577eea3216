"""Skills and commands that were written for other agents."""

import pytest

from loomweb.agent.tools.skills import SkillList, skill_list
from loomweb.instructions.approved import Instructions
from loomweb.instructions.findings import findings_in
from loomweb.instructions.offer import read_offer
from loomweb.instructions.placeholders import filled_in
from loomweb.instructions.prompt import system_prompt
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.workspace import Workspace
from tests.support.files import lay_out, skill_files

AWK = "`awk '{print $1}' f`\n```sh\ngreet() {\n  echo $1\n}\n```\n"
PRICES = r"$1.50, $1M, $1,000, $1-5, $1/month, $1 per seat, US$1, \$1, $10, $5"


def items_in(root, files):
    return read_offer(lay_out(root, files), [".loom/skills"], sources=["commands"]).items


def command(root, text):
    return items_in(root, {".claude/commands/go.md": text})[0]


@pytest.mark.parametrize(
    ("text", "typed", "filled"),
    [
        ("$ARGUMENTS[1] $ARGUMENTS[0]$ARGUMENTS[7]", "'a b' C:\\d", "C:\\d a b"),
        ("$0 to $1.", "a b", "a to b."),
        ("`gh pr view $1` $1/$2 $3", "a b", "`gh pr view a` a/b $3"),
        ("$1 and $2", "it's #4", "it's and #4"),
        (f"{AWK}$1", "a", f"{AWK}a"),
        (PRICES, "a b c d e f", PRICES),
        ("---\narguments: [from, to]\n---\n$to $from $total $HOME", "a b", "b a $total $HOME"),
        (
            "$ARGUMENTS|$1|${CLAUDE_SESSION_ID}",
            "$2 $CLAUDE_SKILL_DIR $ARGUMENTS",
            "$2 $CLAUDE_SKILL_DIR $ARGUMENTS|$2|${CLAUDE_SESSION_ID}",
        ),
    ],
)
def test_typed_words_fill_their_placeholders_and_nothing_else(root, text, typed, filled):
    assert filled_in(command(root, text), typed, root) == filled


def test_a_skill_that_declares_no_arguments_keeps_its_numbers(root):
    [skill] = items_in(root, skill_files("a", "It costs $1 now."))
    assert filled_in(skill, "word", root) == "It costs $1 now."


def test_folders_are_filled_in(root):
    own = "${CLAUDE_SKILL_DIR} $CLAUDE_SKILL_DIR ${CLAUDE_SKILL_DIR:-.} {baseDir}/"
    text = own + " ${CLAUDE_PLUGIN_ROOT}/skills/a $CLAUDE_PROJECT_DIR $CLAUDE_SKILL_DIRS"
    [skill] = items_in(root, skill_files("a", text))
    at = f"{root}/.loom/skills/a"
    assert filled_in(skill, "", root) == f"{at} {at} {at} {at}/ {at} {root} $CLAUDE_SKILL_DIRS"


def test_many_placeholders_and_a_long_text_make_no_huge_message(root):
    assert len(filled_in(command(root, "$ARGUMENTS $1 " * 9000), "x" * 99_000, root)) < 600_000


@pytest.mark.parametrize(
    ("head", "body", "line", "said"),
    [
        ("context: fork", "x", 2, "a sub-agent"),
        ("agent: Explore", "x", 2, "a sub-agent"),
        ("hooks:\n  Stop:\n    - command: x", "x", 2, "hooks"),
        ("model: opus", "x", 2, "the model opus"),
        ("", "Read.\nThen dispatch a fresh subagent.", 5, "sub-agents"),
        ("", "Use the `Task` tool.", 4, "sub-agents"),
        ("", "Launch 3 parallel agents.", 4, "sub-agents"),
        ("", "WebFetch it, then AskUserQuestion.", 4, "WebFetch, AskUserQuestion"),
        ("", "Log to ${CLAUDE_SESSION_ID}.log", 4, "${CLAUDE_SESSION_ID}"),
        ("", "Run ${CLAUDE_PLUGIN_ROOT}/bin/x.sh", 4, "bin/x.sh"),
        ("", "Look at @src/app.py.", 4, "@src/app.py attached"),
    ],
)
def test_what_loomweb_lacks_is_said_with_its_line(root, head, body, line, said):
    [finding] = findings_in(command(root, f"---\n{head}\n---\n{body}"))
    assert (finding.kind, finding.line) == ("needs", line) and said in finding.message


def test_mere_mentions_raise_no_alarm(root):
    text = (
        "---\nmodel: inherit\nmetadata:\n  hooks: x\n---\nDo not use subagents. Use low effort for "
        "subagents. Write React hooks, a Task(1) and `@app.route`. Ask @alice of @types/node."
    )
    assert findings_in(command(root, text)) == []


def test_the_model_finds_a_skill_by_words_and_commands_stay_off_the_menu(root):
    long = "Fills in PDF forms. " + "More. " * 200 + "End"
    files = skill_files("paper", description=long) | skill_files("zh", description="处理电子表格")
    files[".claude/commands/ship.md"] = "---\ndescription: Sorrel\n---\nx"
    for number in range(300):
        files |= skill_files(f"a{number}", description="Works in a form of its own")
    instructions = Instructions(root, project=items_in(root, files))
    workspace = Workspace(Reach(root, root), instructions, room=4000)

    def found(query):
        return skill_list(SkillList(query=query), workspace)

    prompt = system_prompt(instructions, 8000)
    assert "paper" not in prompt and "ship" not in system_prompt(instructions, 10**6)
    best = found('filling a "pdf" form (NOT*')
    assert best.text.startswith(f"- paper: {long}\n") and best.text.endswith("less well]")
    assert len(best.digests) == 10 and found("表格").text == "- zh: 处理电子表格"
    assert "/skill:ship" in found("ship").text
    assert found("sorrel").text == found("?!").text and "No skill" in found("?!").text
