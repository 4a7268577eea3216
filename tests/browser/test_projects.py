"""Each of a project's forms: pressed twice, reloaded, gone back to, and sent from a second tab."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.steps import PHONE, button, press, press_twice, reload_and_go_back, shows
from tests.support.files import lay_out, skill_files


@pytest.fixture
def project(server, root):
    return server.owner.register(lay_out(root, {"AGENTS.md": "quince"}))


def recorded(server, kind, path):
    records = map(json.loads, server.run("audit", "export").stdout.splitlines())
    return [r["details"] for r in records if (r["kind"], r["project"]) == (kind, str(path))]


def test_a_project_is_added_once(tabs, server, root):
    first, second = tabs("/projects")
    for tab in (second, first):
        tab.get_by_label("Directory on the server").fill(str(root))
    press_twice(button(first, "Add project"))
    shows(first, "This directory offers nothing")
    address = first.url
    reload_and_go_back(first)
    shows(first, str(root))
    press(second, "Add project")
    expect(second).to_have_url(address)
    assert len(recorded(server, "project.added", root)) == 1


def test_settings_are_saved_once_and_overwrite_nothing_unseen(tabs, server, project, root):
    first, second = tabs(f"/projects/{project}")
    first.get_by_label("Required approvals").fill("2")
    press_twice(button(first, "Save"))
    shows(first, "The settings are saved")
    server.owner.api("PATCH", f"/projects/{project}", required_approvals=4)
    reload_and_go_back(first)
    expect(first.get_by_label("Required approvals")).to_have_value("4")

    second.get_by_label("Required approvals").fill("3")
    second.get_by_label("Skill folders").fill("skills")
    press(second, "Save")
    shows(second, "this was changed to 4")
    second.set_viewport_size(PHONE)
    second.reload()
    second.evaluate("scrollTo(0, 0)")
    expect(second.get_by_text("Nothing was changed")).to_be_in_viewport()
    shows(second, "this was changed to 4")
    press(second, "Save")
    shows(second, "The settings are saved")
    press(first, "Save")
    shows(first, "Required approvals changed while")
    assert [change["settings"] for change in recorded(server, "project.changed", root)] == [
        {"required_approvals": 2},
        {"required_approvals": 4},
        {"required_approvals": 3, "skill_dirs": ["skills"]},
    ]


def test_skill_folders_from_two_tabs_add_up(tabs, server, project, root):
    lay_out(root, skill_files("a", folder="skills") | skill_files("b", folder=".claude/skills"))
    first, second = tabs(f"/projects/{project}")
    press_twice(button(first, "Add skills"))
    first.wait_for_url("**/review")
    reload_and_go_back(first)
    expect(button(first, "Add .claude/skills")).to_be_visible()
    expect(button(first, "Add skills")).to_have_count(0)
    press(second, "Add .claude/skills")
    second.wait_for_url("**/review")
    changes = recorded(server, "project.changed", root)
    assert [change["settings"]["skill_dirs"][1:] for change in changes] == [
        ["skills"],
        ["skills", ".claude/skills"],
    ]


def test_a_member_is_added_and_removed_once(tabs, server, teammate, project, root):
    first, second = tabs(f"/projects/{project}")
    for tab, role in ((second, "member"), (first, "approver")):
        tab.get_by_label("Username").fill("teammate")
        tab.get_by_label("Role").select_option(role)
    press_twice(button(first, "Add or change"))
    shows(first, "teammate has the role approver")
    reload_and_go_back(first)
    press(second, "Add or change")
    shows(second, "teammate was given the role approver while")
    expect(second.get_by_label("Username")).to_have_value("teammate")

    press_twice(button(first, "Remove teammate"))
    shows(first, "teammate is removed")
    reload_and_go_back(first)
    expect(button(first, "Remove teammate")).to_have_count(0)
    press(second, "Remove teammate")
    shows(second, "teammate is not in this project")
    assert [change["role"] for change in recorded(server, "member.set", root)] == ["approver"]
    assert len(recorded(server, "member.removed", root)) == 1


def test_a_project_is_removed_once_after_a_warning(tabs, server, project, root):
    server.owner.new_chat(project).turn("/help")
    (first, second), asked = tabs(f"/projects/{project}"), []
    first.context.on("dialog", lambda dialog: asked.append(dialog.message))
    press_twice(button(first, "Remove project"))
    shows(first, "To get its 1 chat back")
    assert len(asked) == 1 and "its 1 chat is hidden" in asked[0]
    reload_and_go_back(first)
    shows(first, "it may have been removed")
    press(second, "Remove project")
    shows(second, "it may have been removed")
    assert len(recorded(server, "project.removed", root)) == 1


def test_a_project_is_moved_once(tabs, server, project, root, tmp_path):
    new, other = root.rename(tmp_path / "new"), lay_out(tmp_path / "other")
    first, second = tabs(f"/projects/{project}/review")
    first.get_by_label("New path").fill(f"{new}-typo")
    press(first, "Use this path")
    shows(first, "does not exist")
    expect(first.get_by_label("New path")).to_have_value(f"{new}-typo")
    first.get_by_label("New path").fill(str(new))
    press_twice(button(first, "Use this path"))
    shows(first, f"The project is now at {new}")
    reload_and_go_back(first)
    shows(first, "does not exist")

    second.get_by_label("New path").fill(str(other))
    press(second, "Use this path")
    shows(second, "Nothing was moved")
    assert len(recorded(server, "project.moved", new)) == 1
    assert server.owner.api("GET", f"/projects/{project}")["path"] == str(new)


@pytest.mark.parametrize("size", [{}, {"viewport": PHONE}], ids=["desk", "phone"])
def test_every_column_of_the_audit_is_on_the_screen(owner_page, server, project, root, size):
    server.owner.decide(project, comment="Read all of it. " * 20)
    page = owner_page(**size)
    page.goto(f"/admin/audit/record/?project={root}")
    cells = page.locator(".records tbody tr").first.locator("td")
    edges = [(box := cell.bounding_box())["x"] + box["width"] for cell in cells.all()]
    assert len(edges) == 7 and max(edges) <= page.viewport_size["width"]
