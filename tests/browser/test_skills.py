from playwright.sync_api import expect

from tests.support.files import lay_out, skill_files


def test_a_command_is_suggested_typed_and_run_from_the_sidebar(server, open_chat, page, model):
    files = {".claude/commands/triage.md": "Look into $ARGUMENTS."} | skill_files("tansy")
    chat = open_chat(files, decision=None)
    server.owner.api("PATCH", f"/projects/{chat.project}", sources=["commands"])
    server.owner.decide(chat.project, "always")
    page.goto(f"/chats/{chat.id}")
    field, loaded = page.locator("#message"), page.locator(".loaded-skill summary")
    field.fill("/tri")
    field.press("Enter")
    expect(field).to_have_value("/triage ")
    field.press_sequentially("the leak")
    field.press("Enter")
    expect(field).to_have_value("")
    field.fill("/tansy")
    field.press("Enter")
    expect(field).to_have_value("")
    page.get_by_role("button", name="Run triage").click()
    expect(loaded).to_have_text(["triage", "tansy", "triage"])
    assert "Look into the leak." in model.requests[0].last


def test_one_press_adds_the_skills_of_other_agents(start_server, new_page, tmp_path, root):
    home = lay_out(tmp_path / "home", skill_files("tansy", folder=".agents/skills"))
    server = start_server(HOME=str(home))
    page = new_page(server)
    page.goto(server.sign_in_link)
    page.goto(f"/chats/{server.owner.new_chat(server.owner.register(root)).id}")
    page.get_by_role("button", name="Add ~/.agents/skills").click()
    expect(page.get_by_role("button", name="Run tansy")).to_be_visible()
    expect(page.get_by_role("button", name="Add ~/.agents/skills")).to_have_count(0)
    page.get_by_role("link", name="Global skills").click()
    expect(page.get_by_text("1 skill: tansy")).to_be_visible()
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("button", name="Add ~/.agents/skills")).to_be_visible()
