"""Every program here is bounded, so that a limit which fails harms nothing."""

import shutil
import subprocess

import pytest

from loomweb.sandbox import limits
from loomweb.sandbox.limits import Limits
from tests.support.server import wait_for

SMALL = Limits(memory_mib=128, processes=40, scratch_mib=16)
HOLD = "python3 -c 'import time; held = b\"x\" * ({} << 20); time.sleep({})'"


def test_memory_is_counted_over_all_of_a_commands_processes(run):
    assert run(HOLD.format(60, 1), limits=SMALL) == "exit status 0"
    result = run(f"for n in 1 2 3; do {HOLD.format(60, 30)} & done; wait", limits=SMALL)
    assert result.startswith("exit status 137") and "limit of 128 MiB of memory" in result


def test_memory_that_forks_share_counts_once(run):
    forks = "import os, time; held = b'x' * (60 << 20); os.fork(); os.fork(); time.sleep(1)"
    assert run(f'python3 -c "{forks}"', limits=SMALL) == "exit status 0"


def test_the_kernel_refuses_one_huge_allocation_and_the_result_names_the_limit(run):
    untouched = "import mmap; mmap.mmap(-1, 3 << 30, flags=mmap.MAP_PRIVATE)"
    result = run(f"python3 -c '{untouched}'", limits=SMALL)
    assert "Cannot allocate memory" in result and "LOOMWEB_COMMAND_MEMORY_MIB" in result


@pytest.mark.parametrize(
    "command", ["node -e 'new WebAssembly.Memory({initial: 1})'", "java -version", "go version"]
)
def test_programs_that_reserve_much_address_space_run(run, command):
    if not shutil.which(program := command.split()[0]):
        pytest.skip(f"{program} is not installed")
    assert run(command, limits=Limits(memory_mib=256)).startswith("exit status 0")


def test_a_command_is_the_first_to_go_when_the_machine_runs_out(run):
    assert run("cat /proc/self/oom_score_adj") == "exit status 0\n1000"


def test_too_many_processes_end_a_command(run):
    result = run("for n in $(seq 60); do sleep 30 & done; wait", limits=SMALL)
    assert result.startswith("exit status 137") and "limit of 40 processes" in result


def test_filling_scratch_space_ends_a_command_and_the_next_can_clear_up(run):
    filling = "for n in $(seq 100); do head -c 2M /dev/urandom >~/.cache/$n; sleep .2; done"
    result = run(filling, limits=SMALL)
    assert result.startswith("exit status 137") and "16 MiB of scratch space" in result
    assert run("sleep 1; rm -r ~/.cache/*", limits=SMALL) == "exit status 0"


def test_the_kernel_stops_one_huge_file(run):
    result = run("head -c 50M /dev/zero >/tmp/big; wc -c </tmp/big", limits=SMALL)
    assert f"\n{32 << 20}\n" in result and "LOOMWEB_SCRATCH_MIB" in result


def test_no_other_folder_takes_files_into_memory(run, root):
    assert run(f"touch /a /dev/a /sandbox/a {root.parent}/a").count("Read-only") == 4


def test_signals_reach_a_command_as_they_would_in_a_terminal(run):
    assert run("yes | head -1; kill -TERM $$") == "exit status 143\ny"


def test_a_delegated_cgroup_is_given_the_limits_and_its_verdict_is_named(tmp_path, monkeypatch):
    """A plain folder stands in for the kernel's."""
    assert limits.taken_over(tmp_path / "session-1.scope") is None
    assert limits.taken_over(tmp_path / "loomweb") == tmp_path
    monkeypatch.setattr(limits, "delegated_cgroup", lambda: tmp_path)
    script = f"cd {tmp_path}/command-*; grep . *.max; echo oom_kill 1 >memory.events"
    done = subprocess.run([*SMALL.warden(), "sh", "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == [f"memory.max:{128 << 20}", "memory.swap.max:0", "pids.max:40"]
    assert "128 MiB of memory" in done.stderr and str(tmp_path) in SMALL.described()


def test_a_job_is_held_to_the_limits_too(sandboxed, start_server, use, root):
    server = start_server(LOOMWEB_COMMAND_PROCESSES="20")
    chat = server.owner.new_chat(server.owner.register(root))
    command = "for n in $(seq 30); do sleep 30 & done"
    started = use(chat, "bash", command=command, background=True)
    wait_for(lambda: "limit of 20 processes" in started + use(chat, "job_output", job=1))


def test_the_limits_are_settings(sandboxed, start_server, use, root):
    server = start_server(LOOMWEB_COMMAND_MEMORY_MIB="64")
    chat = server.owner.new_chat(server.owner.register(root))
    assert "limit of 64 MiB of memory" in use(chat, "bash", command=HOLD.format(100, 30))
    assert use(chat, "bash", command="true") == "exit status 0"


def test_doctor_claims_no_limit_that_needs_a_missing_sandbox(new_server, tmp_path):
    said = new_server(PATH=str(tmp_path)).run("doctor", check=False).stdout
    assert "no limit on scratch space" in said and "the kernel stops at" not in said
