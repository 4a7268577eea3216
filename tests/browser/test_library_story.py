"""One review for twenty projects, an update, and a recall."""

import re

from playwright.sync_api import expect

from tests.browser.steps import accept_invitation, button, press, press_twice, say, shows
from tests.support.channel import channel
from tests.support.files import lay_out, skill_files
from tests.support.git_host import GitHost
from tests.support.model_server import Reply, calling
from tests.support.server import text_of, wait_for

NAMES = ["audit", "bench", "clean", "deploy", "lint", "ship", "unwanted"]


def ship(word, folder="skills"):
    return skill_files("ship", folder=folder) | {f"{folder}/ship/run.sh": f"echo {word}\n"}


def run_the_skills_script(request):
    if folder := re.search("Skill directory: (.*)", request.last):
        return calling("bash", command=f"sh {folder[1]}/run.sh")
    return Reply(f"It said {request.last.split()[-1]}.")


def test_the_teams_library(new_server, new_page, model, tmp_path, sandboxed):
    with GitHost(tmp_path / "forge") as forge, channel() as team:
        roots = lay_out(tmp_path / "roots")
        server = new_server(
            LOOMWEB_PROJECT_ROOTS=str(roots), LOOMWEB_GIT_HOSTS=forge.host, LOOMWEB_NOTIFY=team.url
        )
        server.environment["LOOMWEB_PUBLIC_URL"] = server.url
        server.start()
        people = {
            name: server.add_user(name, *["--admin"] * (name == "admin"))
            for name in ("admin", "reviewer")
        }
        admin, reviewer = (
            accept_invitation(new_page(server), p.invitation) for p in people.values()
        )
        forge.public, model.fallback = True, run_the_skills_script
        offered = {p: t for name in NAMES for p, t in skill_files(name, folder="skills").items()}

        admin.goto("/libraries")
        admin.get_by_label("Git URL or folder").fill(forge.commit(offered | ship("walnut")))
        press(admin, "Add library")
        shows(admin, "7 skills wait for review")
        library = admin.url
        admin.get_by_label("Username").fill("reviewer")
        admin.get_by_label("Role").select_option("approver")
        press(admin, "Add or change")
        expect(button(admin, "Remove reviewer")).to_be_visible()
        admin.get_by_label("Required approvals").fill("2")
        press(admin, "Save")
        expect(admin.get_by_role("status").first).to_be_visible()

        def both_approve(count, diff=""):
            for page in (admin, reviewer):
                page.goto(library)
                press(page, "Read and decide", "link")
                page.wait_for_url("**/review")
                page.wait_for_load_state()
                if diff:
                    expect(page.locator("[data-item]", has_text="skills/ship")).to_contain_text(
                        diff
                    )
                page.locator('[name="item"][value="skills/unwanted"]').uncheck()
                page.get_by_role("button", name=f"Approve {count}").click(delay=100)
                page.wait_for_url(library)

        both_approve(6)
        shows(reviewer, "This library serves 6 skills")
        client = people["reviewer"]
        projects = [client.register(lay_out(roots / f"app-{n}")) for n in range(20)]
        reviewer.goto(f"{library.replace('projects', 'libraries')}/subscribers")
        press(reviewer, "all")
        press(reviewer, "Save")
        reviewer.goto(library)
        shows(reviewer, "Used by")
        chats = [client.new_chat(project) for project in projects]

        def what_each_runs(chats):
            return {text_of(c.turn("/skill:ship", "once"), "assistant_message") for c in chats}

        forge.commit(ship("hazel"))
        team.heard.clear()
        press(admin, "Update")
        wait_for(lambda: any("1 item new or changed" in message for message in team.heard))
        assert what_each_runs(chats[:2]) == {"It said walnut."}
        both_approve("", diff="echo hazel")
        assert what_each_runs(chats) == {"It said hazel."}
        copy = client.register(lay_out(roots / "copy", ship("hazel", ".loom/skills")))
        reviewer.goto(f"/projects/{copy}/review")
        shows(reviewer, "Already approved in")
        press(reviewer, "Approve 1 item")
        press(reviewer, "New chat")
        say(reviewer, "/skill:ship")
        press(reviewer, "Allow once")
        shows(reviewer, "It said hazel.")

        admin.goto("/skills")
        press(admin, "Recall ship", "link")
        admin.get_by_label("Reason").fill("It leaks")
        press_twice(button(admin, "Recall everywhere"))
        shows(admin, "21 turns ran with it, by 1 person in 21 projects")
        shows(admin, "run.sh")
        with admin.expect_download() as export:
            press(admin, "CSV", "link")
        assert export.value.path().read_text().count("/run.sh") >= 21
        expect(reviewer.locator("#skill-list")).not_to_contain_text("ship")
        assert what_each_runs(chats[:2]) == {"It said walnut."}
        wait_for(lambda: any("admin recalled 1 item" in message for message in team.heard))
