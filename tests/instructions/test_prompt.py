import json

from loomweb.agent.toolbox import tools_for
from loomweb.base.text import tokens
from loomweb.instructions.approved import Instructions
from loomweb.instructions.offer import read_offer
from loomweb.instructions.prompt import prompt_parts, skill_message, system_prompt
from loomweb.providers.openai import function_tools
from tests.support.files import lay_out, skill_files


def approved(root, files):
    return Instructions(root, project=read_offer(lay_out(root, files), [".loom/skills"]).items)


def test_the_prompt_and_the_tools_take_at_most_4000_bytes(root):
    prompt = system_prompt(approved(root, skill_files("a")), 32768)
    tools = json.dumps(function_tools([tool.schema for tool in tools_for().values()]))
    assert len(prompt.encode()) + len(tools.encode()) <= 4000


def test_a_section_with_no_content_is_left_out(root):
    assert "##" not in system_prompt(approved(root, {"AGENTS.md": " \n"}), 32768)


def test_the_menu_takes_at_most_a_tenth_of_the_context(root):
    for number in range(100):
        lay_out(root, skill_files(f"s{number}", description="word " * 40))
    menu = prompt_parts(approved(root, {}), 8000)["skills menu"]
    assert 700 < tokens(menu) <= 800
    assert f"({100 - menu.count('- s')} more: call skill_list with a query" in menu


def test_a_skill_for_the_user_alone_shows_the_model_no_description(root):
    files = skill_files("ship", description="Sorrel", disable_model_invocation="true")
    prompt = system_prompt(approved(root, files), 32768)
    assert "/skill:ship" in prompt and "Sorrel" not in prompt


def test_arguments_stand_for_the_text(root):
    skill = approved(root, skill_files("fix", "Fix $ARGUMENTS now.")).skills["fix"]
    assert skill_message(skill, r"bug \1").endswith("Fix bug \\1 now.\n\n---\n\nbug \\1")
    assert skill_message(skill).endswith("Fix  now.")


def test_the_model_is_told_of_a_cut(root):
    assert "[Cut here, at 256 KiB.]" in system_prompt(
        approved(root, {"AGENTS.md": "a" * 300_000}), 32768
    )
