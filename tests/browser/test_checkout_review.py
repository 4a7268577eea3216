from playwright.sync_api import expect

from tests.browser.steps import accept_invitation, press, shows
from tests.support.files import skill_files
from tests.support.git import commit
from tests.support.model_server import calling


def test_two_people_review_what_a_command_changed_in_a_checkout(
    new_server, new_page, model, root, sandboxed
):
    server = new_server().start()
    approver, author = new_page(server), new_page(server)
    approver.goto(server.sign_in_link)
    project = server.owner.register(commit(root, {"AGENTS.md": "quince", **skill_files("tansy")}))
    server.owner.decide(project, "follow")
    member = server.add_user("member")
    server.owner.api("PUT", f"/projects/{project}/members/member", role="member")
    chat = member.new_chat(project, checkout=True)
    accept_invitation(author, member.invitation).goto(f"/chats/{chat.id}")
    approver.goto("/inbox")
    shows(approver, "Nothing waits for you")

    def change_the_skill(words):
        model.script(calling("bash", command=f"echo {words} >>.loom/skills/*/SKILL.md"))
        chat.turn(answer="once")
        expect(author.locator("#skill-list")).not_to_contain_text("tansy")

    expect(author.locator("#skill-list")).to_contain_text("tansy")
    change_the_skill("sloe")
    shows(author, "1 skill in .loom/skills was not loaded: changed since approval")
    press(author, "Review", "link")
    author.get_by_label("Comment").fill("For the release")
    press(author, "Ask for a review")
    shows(author, "The approvers have your request")

    shows(approver, "Review 1 item")
    approver.reload()
    shows(approver, "For the release")
    press(approver, "Review 1 item", "link")
    shows(approver, f"member’s checkout, on the branch {chat.branch}")
    expect(approver.locator(".choices label")).to_have_text(["Always", "Not now"])
    download = approver.get_by_role("link", name="Download", include_hidden=True).first
    assert "sloe" in approver.request.get(download.get_attribute("href")).text()
    press(approver, "Approve 1 item")
    shows(approver, "Nothing waits for you")
    expect(author.locator("#skill-list")).to_contain_text("tansy")
    assert approver.request.get(f"/chats/{chat.id}").status == 404

    change_the_skill("hemlock")
    shows(approver, "Review 1 item")
    member.api("DELETE", f"/chats/{chat.id}?discard=true")
    shows(approver, "Nothing waits for you")
