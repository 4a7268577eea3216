"""What other agents call the tools and their parameters. Names are compared once `folded`."""

import re
from collections.abc import Collection, Mapping
from functools import cache

NAMESPACE = re.compile(r"^(functions?|tools?|default_api)[.:/]|:\d+$|<\|.*", re.I)

TOOL_ALIASES = {
    "read_file": "read view cat view_file open_file file_read read_text_file get_file_contents",
    "write_file": "write create_file write_to_file save_file file_write",
    "edit_file": "edit replace str_replace search_replace search_and_replace replace_in_file "
    "replace_string_in_file file_edit",
    "bash": "shell sh exec terminal exec_command shell_command local_shell container.exec "
    "run_command run_shell run_shell_command run_terminal_cmd run_terminal_command "
    "run_in_terminal execute_command execute_bash",
    "job_output": "bash_output task_output read_job read_bash get_terminal_output command_status",
    "job_stop": "kill_shell kill_bash task_stop stop_job kill_job stop_bash kill_terminal",
    "search": "grep rg ripgrep grep_search grep_files search_files search_file_content",
    "list_files": "ls list glob list_dir list_directory glob_file_search find_files",
    "skill_get": "skill get_skill use_skill load_skill read_skill activate_skill",
    "skill_list": "list_skills",
    "update_plan": "todo_write write_todos plan update_todo_list",
    "submit_result": "submit structured_output",
}

# One tool elsewhere and several here: its `command` says which.
EDITORS = "str_replace_editor str_replace_based_edit_tool text_editor file_editor"
EDITOR_COMMANDS = {"view": "read_file", "create": "write_file", "str_replace": "edit_file"}

FILE = "file_path file filename target_file absolute_path relative_path"
FOLDER = "dir directory folder dir_path directory_path target_directory relative_workspace_path"
JOB = "id job_id number bash_id shell_id task_id session_id command_id"
PARAMETER_ALIASES = {
    "read_file": {
        "path": FILE,
        "offset": "start start_line line_start from_line start_line_one_indexed",
        "limit": "max_lines num_lines line_count",
    },
    "write_file": {"path": FILE, "content": "contents text file_text file_content"},
    "edit_file": {
        "path": FILE,
        "old_string": "old old_str old_text old_content search find",
        "new_string": "new new_str new_text new_content replace replacement",
        "replace_all": "allow_multiple",
    },
    "bash": {
        "command": "cmd script command_line argv",
        "cwd": f"workdir working_dir working_directory {FOLDER}",
        "timeout": "timeout_seconds timeout_sec",
        "background": "run_in_background is_background in_background",
    },
    "job_output": {"job": JOB},
    "job_stop": {"job": JOB},
    "search": {
        "pattern": "query regex regexp",
        "path": f"{FILE} {FOLDER}",
        "glob": "include include_pattern file_pattern glob_pattern",
        "context": "-C -A -B context_lines",
        "ignore_case": "-i case_insensitive",
    },
    "list_files": {"path": f"{FILE} {FOLDER}", "glob": "pattern glob_pattern file_pattern"},
    "update_plan": {"plan": "todos steps items"},
    "skill_list": {},
    "skill_get": {"name": "skill skill_name command"},
}

# They widen what a command may do, so the model must ask for them by their own names.
PERMISSIONS = {"network", "hosts", "unsandboxed"}

WRAPPERS = "arguments parameters input args params kwargs properties tool_input result"

# Whatever their value, these change nothing in what a call does.
REMARKS = (
    "description explanation justification instruction reason thought task_progress line_count "
    "requires_approval require_user_approval security_risk yield_time_ms max_output_tokens -n"
)
# With one of these values, each asks for what the tool does anyway.
USUAL_VALUES: dict[str, tuple[object, ...]] = {
    "run_in_background is_background background multiline append dry_run tty": (False, "false"),
    "dangerously_disable_sandbox with_escalated_permissions": (False, "false"),
    "sandbox_permissions": ("use_default",),
    "recursive overwrite is_regexp respect_git_ignore": (True, "true"),
    "expected_replacements": (1, "1"),
    "output_mode": ("content", "files_with_matches"),
    "encoding": ("utf-8", "utf8", "UTF-8"),
    "args ignore": ("", [], {}),
}


def folded(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).lower()


def is_among(name: str, names: str) -> bool:
    return folded(name) in all_folded(names)


@cache
def all_folded(names: str) -> frozenset[str]:
    return frozenset(map(folded, names.split()))


def meant(name: str, real: Collection[str], aliases: Mapping[str, str]) -> str | None:
    """The one real name that `name` can stand for."""
    if name in real:
        return name
    found = [one for one in real if folded(one) == folded(name)]
    found = found or [one for one in real if is_among(name, aliases.get(one, ""))]
    return found[0] if len(found) == 1 else None


def tool_meant(name: str, arguments: Mapping[str, object], tools: Collection[str]) -> str | None:
    if name not in tools:
        name = NAMESPACE.sub("", name.strip())
    if name not in tools and is_among(name, EDITORS):
        name = EDITOR_COMMANDS.get(str(arguments.get("command")), name)
    return meant(name, tools, TOOL_ALIASES)


def changes_nothing(tool: str, key: str, value: object) -> bool:
    if value is None or tool not in PARAMETER_ALIASES:  # what other tools do is not known
        return value is None
    usual = (values for keys, values in USUAL_VALUES.items() if is_among(key, keys))
    return is_among(key, REMARKS) or value in next(usual, ())
