import re
import threading

from playwright.sync_api import expect

from tests.browser.steps import PHONE, accept_invitation, composer, press, say
from tests.support.files import git, lay_out, skill_files
from tests.support.hub import publish
from tests.support.model_server import Reply, calling
from tests.support.services import free_port

SCRIPT = ".loom/skills/release/run.sh"
OFFER = (
    {"AGENTS.md": "Build with quince.", SCRIPT: "make dist\n"}
    | skill_files("release", "Step: walnut.")
    | skill_files("tidy")
)


def cloned(folder):
    """Gives the clone, and a function that pulls a change to the script into it."""
    upstream = lay_out(folder / "upstream", OFFER)
    for arguments in (
        ["init"],
        ["add", "-A"],
        ["commit", "-m", "Start"],
        ["clone", ".", "../clone"],
    ):
        git(upstream, *arguments)

    def pull():
        git(lay_out(upstream, {SCRIPT: "make upload\n"}), "commit", "-am", "Upload")
        git(folder / "clone", "pull")

    return folder / "clone", pull


def test_register_review_approve_chat_pull_and_audit(new_server, new_page, model, tmp_path):
    app, pull = cloned(tmp_path)
    server = new_server().start(app)
    page = new_page(server)
    page.goto(server.sign_in_link)
    expect(
        page.get_by_role("heading", name="This directory offers AGENTS.md, 2 skills")
    ).to_be_visible()
    press(page, "Read and decide", "link")
    expect(page.get_by_text("Step: walnut.")).to_be_visible()
    press(page, "Approve 3 items")
    press(page, "New chat")

    model.script(Reply("A **bold** start"))
    say(page, "hello")
    expect(page.locator(".reply strong")).to_have_text("bold")
    assert "quince" in model.latest.system

    model.script(
        calling("write_file", path="notes.txt", content="v2\n"),
        calling("bash", command="cat notes.txt"),
        Reply("Released."),
    )
    press(page, "Run release")
    expect(page.locator(".request .added")).to_contain_text("v2")
    assert "Step: walnut." in model.latest.last and not (app / "notes.txt").exists()
    press(page, "Allow once")
    expect(page.locator(".command-text")).to_have_text("cat notes.txt")
    press(page, "Allow once")
    expect(page.get_by_role("article", name="Reply").last).to_contain_text("Released.")

    pull()
    expect(page.get_by_role("button", name="Run release")).to_be_hidden()
    expect(page.get_by_role("button", name="Run tidy")).to_be_visible()
    press(page, "1 item not loaded. Review", "link")
    expect(page.locator(".diff .added .word")).to_have_text("upload")
    press(page, "Approve 1 item")
    expect(page.get_by_role("button", name="Run release")).to_be_visible()

    press(page, "Audit", "link")
    press(page, "Records", "link")
    expect(page.get_by_role("cell", name="decision.always")).to_have_count(2)


def test_a_team_approves_together_and_an_admin_traces_and_withdraws(
    start_server, new_page, model, tmp_path
):
    app, pull = cloned(tmp_path)
    server = start_server()
    admin = new_page(server)
    admin.goto(server.sign_in_link)
    project = server.owner.register(app)
    pages = {}
    for name, options in (("member", {}), ("approver", {"viewport": PHONE, "has_touch": True})):
        admin.goto("/people")
        admin.get_by_label("Username").fill(name)
        press(admin, "Invite")
        pages[name] = accept_invitation(
            new_page(server, **options), admin.locator("[data-secret]").inner_text()
        )
        admin.goto(f"/projects/{project}")
        admin.get_by_label("Username").fill(name)
        admin.get_by_label("Role").select_option(name)
        press(admin, "Add or change")
    member, phone = pages["member"], pages["approver"]
    admin.get_by_label("Required approvals").fill("2")
    press(admin, "Save")
    for approver in (server.owner, server.client("approver")):
        approver.decide(project)

    member.goto(f"/projects/{project}")
    press(member, "New chat")
    phone.goto("/inbox")
    pull()
    expect(member.locator("#withheld")).to_contain_text(
        "1 skill in .loom/skills was not loaded: changed since approval"
    )
    press(member, "Review", "link")
    member.get_by_label("Comment").fill("For today's release")
    press(member, "Ask for a review")
    expect(composer(member)).to_be_visible()
    member.evaluate("window.notReloaded = true")

    expect(admin.locator("[data-inbox-count]")).to_have_text("1")
    press(admin, "Inbox 1", "link")
    expect(admin.get_by_text("For today's release")).to_be_visible()
    press(admin, "Review 1 item", "link")
    press(admin, "Approve 1 item")
    press(phone, "Review 1 item", "link")
    expect(phone.get_by_text("Needs 1 more, from approver.")).to_be_visible()
    expect(phone.locator(".diff .added")).to_contain_text("make upload")
    expect(member.get_by_role("button", name="Run release")).to_be_hidden()
    phone.get_by_role("button", name="Approve 1 item").tap()
    press(member, "Run release")
    expect(member.get_by_role("article", name="Reply")).to_have_count(1)

    admin.goto("/admin/")
    admin.locator("summary").first.click()
    press(admin, ".loom/skills/release", "link")
    expect(admin.get_by_role("table", name="Decisions").locator("td:nth-child(4)")).to_have_text(
        ["approver", "owner"]
    )
    expect(admin.get_by_role("table", name="Turns").locator("td:nth-child(4)")).to_have_text(
        ["member"]
    )
    expect(admin.locator(".diff .added")).to_contain_text("make upload")
    press(admin, "Withdraw")
    expect(member.get_by_role("button", name="Run release")).to_be_hidden()
    say(member, "again")
    expect(member.get_by_role("article", name="Reply")).to_have_count(2)
    assert "walnut" not in model.latest.everything and member.evaluate("window.notReloaded")


def test_the_first_five_minutes_by_keyboard_alone(start_server, new_page, model):
    server = start_server()
    page = new_page(server)

    def reach(name):
        wanted = (
            page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first
        )
        expect(wanted).to_be_visible()
        for _ in range(80):
            if wanted.evaluate("element => element === document.activeElement"):
                return page.keyboard.press("Enter")
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {name}")

    page.goto(server.sign_in_link)
    expect(page.get_by_text("ollama:scripted is ready")).to_be_visible()
    for name in ("Try the example project", "Read and decide", "Approve 3 items"):
        reach(name)
    expect(page.get_by_text("Approved. These exact bytes")).to_be_visible()
    reach("New chat")
    expect(composer(page)).to_be_focused()
    model.script(calling("bash", command="python3 -m unittest"))
    reach("Run add-test")
    reach("Allow once")
    expect(page.get_by_role("article", name="Reply")).to_be_visible()
    assert model.latest.last.startswith("exit status 0") and "Ran 1 test" in model.latest.last


def test_with_no_model_server_the_embedded_model_is_one_click_away(
    start_server, new_page, model, root
):
    server = start_server(
        LOOMWEB_MODEL="", OLLAMA_HOST=f"127.0.0.1:{free_port()}", HF_ENDPOINT=model.url
    )
    page = new_page(server)
    page.goto(server.sign_in_link)
    page.goto(f"/chats/{server.owner.new_chat(server.owner.register(root)).id}")
    expect(page.locator("#no-model")).to_contain_text("No model is set up")
    page.goto("/")
    press(page, "Choose a model", "link")
    expect(page.get_by_text("Start it with")).to_be_visible()
    press(page, "Download (2.7 GB)")
    expect(page.get_by_role("alert")).to_contain_text("404")
    publish(model, "unsloth/Qwen3.5-4B-GGUF", b"GGUF" * 500_000, pause=(pause := threading.Event()))
    press(page, "Download (2.7 GB)")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.5")
    pause.set()
    expect(page.get_by_role("status")).to_contain_text(re.compile("local:unsloth.* is ready"))
