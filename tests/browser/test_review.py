from playwright.sync_api import expect

from tests.browser.steps import (
    REFUSED,
    accept_invitation,
    button,
    once_loaded,
    press,
    press_twice,
    shows,
)
from tests.support.files import lay_out, skill_files


def statuses(server, project):
    return [
        item["status"] for item in server.owner.api("GET", f"/projects/{project}/review")["items"]
    ]


def test_a_path_is_completed_and_a_bad_one_is_kept_with_its_reason(page, root):
    lay_out(root, {"file": ""} | skill_files("a", folder=".claude/skills"))
    page.goto("/projects")
    field = page.get_by_label("Directory on the server")
    field.fill(f"{root}/file")
    field.press("Enter")
    expect(page.get_by_text("is not a directory")).to_be_visible()
    expect(field).to_have_value(f"{root}/file")
    field.fill(str(root)[:-1])
    page.get_by_role("option", name=f"{root}/").click()
    field.press("Enter")
    press(page, "Add .claude/skills")
    expect(page.get_by_role("button", name="Approve 1 item")).to_be_visible()


def test_a_warning_jumps_to_its_place_and_the_bar_stays_in_view(server, page, root):
    hidden = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")
    project = server.owner.register(
        lay_out(
            root,
            {"AGENTS.md": "line\n" * 300 + f"end{hidden}\n" + "line\n" * 300} | skill_files("a"),
        )
    )
    page.goto(f"/projects/{project}/review")
    press(page, "AGENTS.md:301", "link")
    expect(page.locator("mark.concealed")).to_have_text("tags: obey")
    expect(page.locator("mark.concealed")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Approve 1 item")).to_be_in_viewport()
    page.get_by_text("Never", exact=True).click()
    expect(page.get_by_text("nothing from here loads")).to_be_visible()
    page.get_by_text("Always", exact=True).click()
    expect(page.get_by_role("checkbox", name="AGENTS.md")).not_to_be_checked()
    press(page, "Approve 1 item")
    expect(page.get_by_text("Partly trusted")).to_be_visible()
    assert statuses(server, project) == ["new", "approved"]


def test_a_change_during_the_review_is_shown_and_unticked_and_the_comment_kept(
    server, owner_page, root
):
    project = server.owner.register(lay_out(root, {"AGENTS.md": "Use quince."} | skill_files("a")))
    page = owner_page(excused=[REFUSED])
    page.goto(f"/projects/{project}/review")
    page.get_by_label("Comment").fill("Looks fine")
    lay_out(root, {"AGENTS.md": "Use sloe."})
    press(page, "Approve 2 items")
    expect(page.locator(".diff .word")).to_have_text(["quince", "sloe"])
    expect(page.get_by_role("checkbox", name="AGENTS.md")).not_to_be_checked()
    expect(page.get_by_label("Comment")).to_have_value("Looks fine")
    assert statuses(server, project) == ["new", "new"]


def test_400_skills_can_be_searched_read_and_approved(server, page, root):
    for number in range(400):
        lay_out(root, skill_files(f"skill-x{number:03}", f"Body {number}."))
    project = server.owner.register(root)
    page.goto(f"/projects/{project}/review")
    once_loaded(page.get_by_label("Filter the items")).fill("399 skill_x")
    expect(page.get_by_text("Body 399.")).to_be_visible()
    expect(page.locator("[data-item]:visible")).to_have_count(1)
    press(page, "Approve 1 item")
    expect(page.get_by_text("399 items still wait")).to_be_visible()
    assert statuses(server, project) == ["new"] * 399 + ["approved"]
    page.go_back()
    press(page, "all shown")
    press(page, "Approve 399 items")
    expect(page.get_by_text("All of it is approved")).to_be_visible()
    assert set(statuses(server, project)) == {"approved"}


def test_any_two_versions_are_compared_and_one_is_withdrawn(server, page, root):
    project = server.owner.register(root)
    for word in ("quince", "sloe", "damson"):
        lay_out(root, {"AGENTS.md": f"Use the {word} here."})
        server.owner.decide(project, comment=f"Now {word}")
    page.goto(f"/projects/{project}/history")
    expect(page.locator(".comment")).to_have_text(["Now damson", "Now sloe", "Now quince"])
    page.get_by_role("link", name="AGENTS.md").first.click()
    page.get_by_label("From").last.check()
    press(page, "Compare")
    expect(page.locator(".diff .word")).to_have_text(["quince", "damson"])
    page.get_by_role("button", name="Withdraw").first.click()
    expect(page.get_by_text("Withdrawn.")).to_be_visible()
    assert statuses(server, project) == ["changed"]


def test_a_member_is_offered_reading_and_leaving_but_not_deciding(server, new_page, open_chat):
    project = open_chat({"AGENTS.md": "Use tabs."}, decision=None).project
    member = server.add_user("reader-who-leaves")
    server.owner.api("PUT", f"/projects/{project}/members/{member.username}", role="member")
    page = accept_invitation(new_page(server), member.invitation)
    page.goto(f"/projects/{project}")
    expect(page.get_by_role("link", name="Read it")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Leave")
    expect(page).to_have_url("/projects")
    assert member.api("GET", "/projects") == []


def test_one_press_adds_all_and_a_group_is_ticked_by_itself(server, page, root):
    for number in range(21):
        lay_out(root, skill_files(f"s{number}", folder=".claude/skills"))
    lay_out(root, {"a/AGENTS.md": "x", "b/CLAUDE.md": "y", ".claude/agents/critic.md": "z"})
    project = server.owner.register(root)
    page.goto(f"/projects/{project}")
    shows(page, "This directory has 21 skills, 2 nested notes files to add")
    shows(page, "1 sub-agent")
    press_twice(button(page, "Add 23 items and review"))
    press(page, "Tick none of these: Nested notes files")
    press(page, "Approve 21 items")
    press(page, "Read and decide", "link")
    expect(page.locator("[data-item]:visible")).to_have_count(2)
    press(page, "Tick these: Nested notes files")
    expect(button(page, "Approve 2 items")).to_be_enabled()
    page.get_by_label("Filter the items").fill("s20")
    expect(page.locator("[data-item]:visible h3")).to_have_text(["s20"])
