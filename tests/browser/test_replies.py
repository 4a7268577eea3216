"""Formulas, tables and the files that a reply or a card names."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import PHONE, REFUSED, press, press_twice, say, shows
from tests.browser.test_every_page import faults_on
from tests.support.model_server import Reply, calling
from tests.support.uploads import picture

MARKDOWN = r"""It went from $5 to $10, and $e^{i\pi} + 1 = 0$ in pkg/__main__.py. **提示：**先

$$
\begin{aligned}
f(x) &= \sum_{n=0}^{\infty} \frac{f^{(n)}(a)}{n!} (x-a)^n + \sqrt{a^2 + b^2} + \int_0^1 g(t)\,dt \\
- y &= \boxed{\color{red} \begin{cases} 1 & x < 0 \\ 0 & \text{<script>} \end{cases}}
\end{aligned}
$$

| type | note |
|---|---|
| `int | None` | may be<br>absent, $|x|$ |
"""
CODE = "".join(f"def step_{number}():\n    return {number}\n" for number in range(200))
NAMING = (
    "See `src/a.py:301`, [the chart](chart.png), report.pdf and `AGENTS.md`, "
    "but not `os.path` or ![remote](https://example.com/a.png)."
)


@pytest.fixture(params=[{}, {"viewport": PHONE, "color_scheme": "dark"}], ids=["desk", "phone"])
def page(owner_page, request):
    return owner_page(excused=[REFUSED], **request.param)


def test_formulas_and_cells_are_laid_out(page, visit_chat, model):
    visit_chat()
    model.script(Reply(MARKDOWN))
    say(page, "go")
    reply = page.locator(".reply:not(.growing)")
    expect(reply.locator("math")).to_have_count(3)
    expect(reply).to_contain_text("from $5 to $10")
    expect(reply).to_contain_text("pkg/__main__.py")
    expect(reply.locator("strong")).to_have_text("提示：")
    expect(reply.locator("menclose")).to_have_css("border-top-style", "solid")
    above, below = (part.bounding_box() for part in reply.locator("mfrac > *").all())
    assert above["y"] + above["height"] <= below["y"]
    assert reply.locator("td").first.inner_text() == "int | None"
    assert reply.locator("td").last.inner_text().startswith("may be\nabsent")
    assert faults_on(page) == []
    assert page.evaluate("scroller.scrollWidth <= scroller.clientWidth")


def test_a_path_in_a_reply_opens_its_file(page, visit_chat, model, root):
    visit_chat({"src/a.py": CODE, "AGENTS.md": "lovage"}, decision="no")
    (root / "chart.png").write_bytes(picture())
    (root / "report.pdf").write_bytes(b"%PDF-\0")
    model.script(Reply(NAMING))
    say(page, "go")
    links = ["src/a.py:301", "the chart", "report.pdf", "AGENTS.md", "[image: remote]"]
    expect(page.locator(".reply").get_by_role("link")).to_have_text(links)
    viewer = page.get_by_role("dialog")
    press_twice(page.get_by_role("link", name="src/a.py:301"))
    expect(viewer.locator("[aria-current]")).to_have_text("def step_150():")
    expect(viewer.locator("[aria-current] .k")).to_be_in_viewport()
    assert faults_on(page) == []
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="src/a.py:301")).to_be_focused()

    page.reload()
    press(page, "the chart", "link")
    expect(viewer.get_by_role("img")).to_have_js_property("naturalWidth", 64)
    press(page, "Close")
    press(page, "report.pdf", "link")
    with page.expect_download() as downloading:
        press(page, "Download", "link")
    assert downloading.value.suggested_filename == "report.pdf"
    assert downloading.value.path().read_bytes() == b"%PDF-\0"
    press(page, "Close")
    press(page, "AGENTS.md", "link")
    expect(viewer.get_by_role("alert")).to_contain_text("not approved")
    expect(viewer.get_by_role("link")).to_have_count(0)


def test_a_card_opens_the_file_that_its_call_made(owner_page, open_chat, model, root):
    page, chat = owner_page(excused=[REFUSED]), open_chat()
    page.goto(f"/chats/{chat.id}")
    model.script(calling("write_file", path="new.html", content="<script>x()</script>"))
    chat.turn(answer="once")
    for card in (".call", "#events .changes"):
        page.locator(card).get_by_role("link", name="Open the file").click()
        expect(page.locator("#viewer .line")).to_have_text("<script>x()</script>")
        expect(page.locator("#viewer-name")).to_have_text("new.html")
        press(page, "Close")
    assert faults_on(page) == []
    (root / "new.html").unlink()
    page.get_by_role("link", name="Open the file").first.click()
    shows(page, "There is no file new.html")
