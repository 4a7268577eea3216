import pytest
from playwright.sync_api import expect

from tests.browser.steps import PHONE, REFUSED, button, press, press_twice, second_tab, shows
from tests.support.git import commit, git

pytestmark = pytest.mark.usefixtures("sandboxed")


@pytest.fixture
def project(server, root):
    return server.owner.register(commit(root, {"a.txt": "old\n"}))


@pytest.fixture
def edited(server, project, use):
    chat = server.owner.new_chat(project, checkout=True)
    use(chat, "write_file", path="a.txt", content="<b>new</b>\n")
    return chat


def panel(page):
    return page.get_by_role("dialog", name="Changes")


def test_new_chat_offers_a_checkout_and_the_heading_shows_its_branch(server, project, page):
    page.goto(f"/projects/{project}")
    press_twice(button(page, "Chat in a checkout"))
    shows(page, "has its own checkout")
    [line] = [chat for chat in server.owner.api("GET", "/chats") if chat["project"] == project]
    branch = server.owner.api("GET", f"/chats/{line['id']}")["branch"]
    expect(page.locator(".talk-head")).to_contain_text(branch)
    press(page, "New chat")
    expect(page.locator(".talk-head")).not_to_contain_text("loom/")


def test_a_project_with_no_repository_offers_no_checkout(server, root, page):
    page.goto(f"/projects/{server.owner.register(root)}")
    expect(button(page, "New chat")).to_be_visible()
    expect(button(page, "Chat in a checkout")).to_have_count(0)


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 800}, PHONE])
def test_the_panel_commits_once_and_puts_the_branch_into_the_project(
    owner_page, edited, root, viewport
):
    page = owner_page(viewport=viewport)
    page.goto(f"/chats/{edited.id}")
    press(page, "Show changes")
    expect(panel(page)).to_contain_text("<b>new</b>")
    expect(button(page, "Put into the project")).to_be_disabled()
    page.get_by_label("Commit message").fill("Renew it")
    page.reload()
    press(page, "Show changes")
    expect(page.get_by_label("Commit message")).to_have_value("Renew it")
    press_twice(button(page, "Commit"))
    expect(panel(page)).to_contain_text("Committed 1 file")
    expect(page.get_by_label("Commit message")).to_have_value("")
    press(page, "Put into the project")
    expect(panel(page)).to_contain_text("1 commit of its own, in the project")
    assert git(root, "log", "--format=%s", edited.branch) == "Renew it\nstart"
    expect(page.locator(".said.command")).to_have_count(2)


def test_the_panel_follows_what_another_tab_does(page, edited, use):
    page.goto(f"/chats/{edited.id}")
    other = second_tab(page)
    for tab in (other, page):
        press(tab, "Show changes")
    use(edited, "write_file", path="later.txt", content="x")
    expect(panel(page)).to_contain_text("2 files to commit")
    page.get_by_label("Commit message").fill("Both")
    press(page, "Commit")
    expect(panel(other)).to_contain_text("Nothing to commit")
    expect(button(other, "Commit")).to_be_disabled()


def test_deleting_a_checkout_with_work_asks_again_and_names_it(owner_page, edited):
    page, asked = owner_page(excused=[REFUSED]), []
    page.on("dialog", lambda dialog: asked.append(dialog.message))
    page.goto(f"/chats/{edited.id}")
    press(page, "Chat settings")
    press(page, "Delete")
    page.wait_for_url("/")
    assert "its checkout" in asked[0] and "1 uncommitted change" in asked[1]
    assert not edited.root.exists()
