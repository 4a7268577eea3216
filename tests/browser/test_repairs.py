from playwright.sync_api import expect

from tests.browser.steps import say
from tests.support.model_server import Reply


def test_a_card_says_what_was_repaired(page, visit_chat, model):
    visit_chat({"a.txt": "lovage"})
    call = '{"name": "Read", "arguments": {"file_path": "a.txt", "<b>": null}}'
    model.script(Reply(f"Let me look.\n<tool_call>{call}</tool_call>"))
    say(page, "What is in a.txt?")
    card = page.locator('.call[data-state="done"]')
    card.get_by_text("repaired", exact=True).click()
    expect(card.locator(".remark")).to_have_text(
        "Repaired: written as text; Read → read_file; file_path → path; left out <b>"
    )
    expect(page.locator(".reply").first).not_to_contain_text("tool_call")
