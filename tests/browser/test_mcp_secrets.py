import json

from playwright.sync_api import expect

from tests.browser.steps import button, press, press_twice, reload_and_go_back, shows
from tests.support.files import lay_out


def test_a_secret_is_given_taken_back_and_deleted(server, root, tabs):
    entry = {"command": "npx", "args": ["crier@latest"], "env": {"KEY": "${CRIER_KEY}"}}
    lay_out(root, {".mcp.json": json.dumps({"mcpServers": {"crier": entry}})})
    project = server.owner.register(root)
    server.owner.api("PATCH", f"/projects/{project}", sources=["mcp"])
    first, second = tabs(f"/projects/{project}/review")
    shows(first, "npx pins no code")
    press(first, "Secrets", "link")
    shows(first, "No approved server")
    server.owner.decide(project)
    first.reload()
    first.locator('[type="password"]').fill("sorrel")
    press_twice(button(first, "Give CRIER_KEY to crier"))
    expect(button(first, "Take back CRIER_KEY from crier")).to_be_visible()
    assert "sorrel" not in first.content()
    [wanted] = server.owner.api("GET", f"/projects/{project}/mcp-secrets")
    assert wanted["state"] == "given"

    second.goto(first.url)
    press(first, "Take back CRIER_KEY from crier")
    shows(first, "Taken back.")
    reload_and_go_back(first)
    press(second, "Take back CRIER_KEY from crier")
    shows(second, "taken back already")
    second.goto("/account")
    press(second, "Delete CRIER_KEY")
    shows(second, "The secret is deleted")
    assert server.owner.api("GET", "/mcp-secrets") == []
