from playwright.sync_api import expect

from tests.browser.steps import button, press, press_twice, shows
from tests.support.files import lay_out, skill_files


def test_a_downloaded_lock_file_passes_with_the_key_on_the_page(server, root, tabs):
    project = server.owner.register(lay_out(root, {"AGENTS.md": "quince", "CLAUDE.md": "sloe"}))
    server.owner.decide(project)
    lay_out(root, skill_files("rue"))
    page, stale = tabs(f"/projects/{project}")
    page.get_by_text("1 item is left out").click()
    shows(page, "It waits for review")
    assert "skills/rue" not in page.content()
    shows(page, "1 path is not covered")
    with page.expect_download() as download:
        press_twice(button(page, "Download the lock file"))
    download.value.save_as(root / ".loom" / download.value.suggested_filename)
    key = page.get_by_text("ed25519:").text_content()
    scan = server.run("scan", root, "--locked", key, check=False)
    assert scan.returncode == 1 and "1 reason:\n  .loom/skills/rue: no version" in scan.stdout

    for tab, outcome in ((page, "The key is replaced"), (stale, "Nothing was changed")):
        tab.get_by_text("The key, and the lines for CI").click()
        press(tab, "Replace the key")
        shows(tab, outcome)
    new = server.owner.api("GET", f"/projects/{project}/lock")["key"]
    assert new != key
    expect(page.get_by_text("ed25519:")).to_have_text(new)
