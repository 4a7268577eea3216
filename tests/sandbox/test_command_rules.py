import random
import shlex
import shutil
import subprocess

import pytest

from loomweb.base.errors import BadInput
from loomweb.sandbox.command_rules import allowing, checked, first_fitting, rules_to_allow

RULES = [checked(command, "allow") for command in ("git status", "npm test", "ls", "printf")]


@pytest.mark.parametrize(
    "command",
    [
        "git status",
        "  git   'status' --short\n",
        'npm test -- -t "a; b" 2>&1 | ls *.py ~/x',
        "ls && git status || ls; ls\nls é",
        "printf '%s\\n' '$(x)'",
    ],
)
def test_a_rule_allows_the_commands_that_begin_with_its_words(command):
    assert allowing(RULES, command)


@pytest.mark.parametrize(
    "command",
    [
        *("", "git", "git stash", "git statusx", "git -C x status", "./ls", "/bin/ls", "git stat*"),
        *("ls; rm x", "ls\nrm x", "ls | sh", "ls $(x)", "ls `x`", 'ls "$(x)"', "ls <(x)", "ls $x"),
        *("ls >x", "ls 2>/dev/null", "ls <x", "ls >&x", "ls <<E\n$(x)\nE", "A=1 ls", "A=1; ls"),
        *("ls 'open", "ls &&", "(ls)", "ls() { x; }; ls", "ls \\\n; x", "ls\rx", "ls #\nx"),
        *("printf -v 'a[$(x)]' y", "printf -vPATH .; ls", "ls " + "x" * 100_000),
    ],
    ids=lambda command: repr(command[:24]),
)
def test_a_rule_allows_nothing_else(command):
    assert not allowing(RULES, command)


@pytest.mark.parametrize(
    ("command", "fits"),
    [
        ("git push origin", True),
        ("ls && A=1 /usr/bin/git 'push' >log", True),
        ('echo "$(git push)"', True),
        ("for r in a b; do \\git push $r; done", True),
        ("timeout 5 env A=1 git push", True),
        ("git push; echo 'open", True),
        ("echo git push", False),
        ("git pushy", False),
    ],
)
def test_a_deny_rule_fits_wherever_its_command_stands(command, fits):
    assert bool(first_fitting([checked("git push", "deny")], "deny", command)) == fits


@pytest.mark.parametrize("typed", ["", "npm *", "a | b", "a >b", "A=1 a", "x" * 201, "eval", "a\0"])
def test_what_is_no_rule_is_refused(typed):
    with pytest.raises(BadInput):
        checked(typed, "allow")


def test_always_allowing_adds_a_rule_for_each_command_that_has_none():
    command = 'cd "my app" && npm test && npm run lint'
    added = rules_to_allow(RULES, command)
    assert [rule.command for rule in added] == ["cd 'my app'", "npm run lint"]
    assert allowing([*RULES, *added], command)
    assert rules_to_allow(RULES, "rm *.py") == rules_to_allow(RULES, "make >log") == []


GOOD = ["good", "tool run", "good x", "'good'", 'tool "run" y', "printf a", "test a"]
JOINS = [" ", " ", "; ", " && ", " || ", " | ", "\n", " & ", " 2>&1 ", " |& "]
ODD = [
    *("bad", "tool other", "'", '"', "\\", "\\\n", "#", "$(bad)", "`bad`", "<(bad)", ">out", ">&"),
    *("$x", "${x:-$(bad)}", "$'\\''", "*", "{a,b}", "~", "=", "x=1", "(", ")", "{", "}", "!", "&"),
    *(
        "\r",
        "\t",
        "\f",
        "\v",
        "\xa0",
        "\u2028",
        ";",
        "\n",
        "<<E",
        "E",
        "-v",
        "'a[$(bad)]'",
        "[",
        "]",
    ),
    *("2>&1", "1", "''", "==", "=~", "time", "-", "\n\n", "$", "é"),
]


def test_whatever_a_rule_allows_runs_only_the_programs_that_the_rules_name(tmp_path):
    rules = [checked(command, "allow") for command in ("good", "tool run", "printf", "test")]
    programs, folder, ran = tmp_path / "bin", tmp_path / "work", tmp_path / "ran"
    programs.mkdir(), folder.mkdir()
    for name in ("good", "tool", "bad"):
        (programs / name).write_text(f'#!/bin/sh\necho "{name} $1" >>{ran}\n')
        (programs / name).chmod(0o755)
    chance, allowed = random.Random(1), set()
    for _ in range(6000):
        pieces = [chance.choice(GOOD)]
        for _ in range(chance.randint(1, 3)):
            pieces += [chance.choice(JOINS), chance.choice(GOOD)]
        for _ in range(chance.randint(1, 3)):
            odd = chance.choice(["{}", " {}", " {} ", "{} "]).format(chance.choice(ODD))
            pieces.insert(chance.randint(0, len(pieces)), odd)
        if allowing(rules, command := "".join(pieces)):
            allowed.add(command)
    assert len(allowed) > 300

    # A program that is not there counts as run too.
    lines = [f'command_not_found_handle() {{ echo "missing $1" >>{ran}; }}']
    for command in sorted(allowed):
        lines.append(f"echo next >>{ran}; (eval {shlex.quote(command)}; wait)")
    (tmp_path / "script").write_text("\n".join(lines))
    bash = [shutil.which("bash"), tmp_path / "script"]
    subprocess.run(bash, cwd=folder, env={"PATH": programs}, capture_output=True, input=b"")
    runs = ran.read_bytes().decode().split("next\n")[1:]
    for command, log in zip(sorted(allowed), runs, strict=True):
        strays = [line for line in log.split("\n") if line.startswith(("bad", "tool", "missing"))]
        assert set(strays) <= {"tool run"}, command
    assert sum("good" in log for log in runs) > 200 and not list(folder.iterdir())
