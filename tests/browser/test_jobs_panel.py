import pytest
from playwright.sync_api import expect

from tests.browser.steps import PHONE, button, press, press_twice, say, second_tab
from tests.browser.test_every_page import faults_on
from tests.support.audit import latest_record
from tests.support.model_server import calling

pytestmark = pytest.mark.usefixtures("sandboxed")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("size", [{}, {"viewport": PHONE}], ids=["desk", "phone"])
def test_the_panel_shows_output_and_stops_one_job(owner_page, open_chat, use, root, size, scheme):
    page, chat = owner_page(color_scheme=scheme, **size), open_chat()
    page.goto(f"/chats/{chat.id}")
    expect(button(page, "Show changes")).to_be_visible()
    expect(page.get_by_title("Jobs")).to_be_hidden()
    later = "until [ -e go ]; do sleep 0.1; done; echo '<b>ready</b>'; sleep 600"
    for command in ("sleep 600", f"seq 40; {later}", "echo broken; exit 2"):
        use(chat, "bash", command=command, background=True)
    expect(page.locator(".call .outcome")).to_have_text(["started"] * 3)
    other = second_tab(page)
    expect(page.get_by_title("Jobs")).to_contain_text("2")
    page.get_by_title("Jobs").click()
    panel = page.get_by_role("dialog", name="Jobs")
    expect(panel).to_contain_text("exit status 2")
    (root / "go").touch()
    expect(panel.get_by_label("Output of job 2")).to_contain_text("40\n<b>ready</b>")
    assert faults_on(page) == []
    place = button(page, "Stop job 1").bounding_box()
    press_twice(button(page, "Stop job 2"))
    expect(panel).to_contain_text("Ended because owner stopped it.")
    assert button(page, "Stop job 1").bounding_box() == place
    expect(other.get_by_title("Jobs")).to_contain_text("1")
    press(page, "Stop job 1")
    expect(other.get_by_title("Jobs").locator(".badge")).to_be_hidden()


def test_a_phones_timeline_shows_a_job_as_started_and_then_why_it_ended(
    server, owner_page, open_chat, use
):
    page, chat = owner_page(viewport=PHONE), open_chat()
    use(chat, "bash", command="sleep 600", background=True)
    use(chat, "job_stop", job=1)
    page.goto(f"/admin/turn/{latest_record(server, 'call.started')}/")
    expect(page.locator("dd .badge")).to_contain_text(["started", "stopped it"])
    assert faults_on(page) == []


def test_redrawn_bars_are_their_last_state_live_and_after_a_reload(page, visit_chat, model):
    bars = r"printf 'top\n\n\n'; for n in 1 2 3; do sleep .2; printf '\e[2Aa %s\nb %s\n' $n $n"
    model.script(calling("bash", command=f"{bars}; done; sleep 600"))
    visit_chat()
    say(page, "go")
    press(page, "Allow once")
    expect(page.locator(".live")).to_have_text("top a 3 b 3")
    page.reload()
    expect(page.locator(".live")).to_have_text("top a 3 b 3")
    press(page, "Stop")
    expect(page.locator(".live")).to_have_count(0)
