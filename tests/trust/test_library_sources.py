"""Adding libraries from real repositories and folders, and updating them."""

import shutil
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from loomweb.base.errors import BadInput, NotAllowed, Refusal
from loomweb.base.skill_addresses import pasted_remote
from loomweb.changes.remotes import exporting
from loomweb.chat.actions import import_chat
from loomweb.trust import library_schedule
from loomweb.trust.actions import allowances, fetching, moving, projects, rules, updating
from loomweb.trust.actions.library_sources import add, configure, library_of
from loomweb.trust.libraries.supply import served_by
from loomweb.trust.mirror import assess
from loomweb.trust.models import Library, Project, Role
from tests.support.files import lay_out
from tests.support.git import commit, git
from tests.support.git_host import GitHost
from tests.support.libraries import approve, shelved

APP = "team/app"


@pytest.fixture
def admin(cast, settings, tmp_path):
    settings.DATA = lay_out(tmp_path / "data")
    return cast.admin


@pytest.fixture
def forge(tmp_path):
    with GitHost(tmp_path / "forge") as running:
        running.public = True
        running.commit(shelved("ship", "walnut"), name=APP)
        running.work = running.folder / f"{APP}-work"
        yield running


def offered(library):
    return {item.path: item.body.strip() for item in assess(library.pk).offer.items}


def served(library):
    return {name: skill.body.strip() for name, skill in served_by(library).items()}


@pytest.mark.parametrize(
    ("page", "repository", "place"),
    [
        ("a/b/tree/main/skills/pdf#readme", "a/b", "main/skills/pdf"),
        ("a/b/blob/v1/my%20skill/SKILL.md?plain=1", "a/b", "v1/my skill"),
        ("a/tree/c/-/tree/main/x?ref_type=heads", "a/tree/c", "main/x"),
        ("a/b/src/branch/main/x/", "a/b", "main/x"),
        ("a/b/releases/tag/v2", "a/b", "v2"),
        ("a/tree", "a/tree", ""),
    ],
)
def test_a_forges_page_names_a_repository_and_a_place(page, repository, place):
    pasted = pasted_remote(f" https://example.com/{page} ")
    assert (pasted.remote.url, pasted.place) == (f"https://example.com/{repository}", place)


def test_a_library_is_at_its_branch_tag_or_commit_and_is_added_once(admin, forge):
    url = forge.url(APP)
    first = (forge.work / ".git/refs/heads/main").read_text().strip()
    git(forge.work, "tag", "-a", "-m", "one", "v1")
    forge.commit(shelved("ship", "hazel"), name=APP)
    git(forge.work, "push", "-q", forge.bare(APP), "v1", "v1^{}:refs/heads/feature/x")

    library = add(admin, url)
    assert (library.name, offered(library)) == ("team-app", {"skills/ship": "hazel"})
    assert add(admin, url.removesuffix(".git")) == add(admin, f"{url}/tree/main") == library
    assert offered(add(admin, f"{url}/tree/feature/x/skills/ship")) == {"ship": "walnut"}
    for ref in ("v1", "", first[:8]):
        configure(admin, library.pk, ref=ref)
        assert offered(library) == {"skills/ship": "walnut" if ref else "hazel"}
    with pytest.raises(BadInput, match="no branch, tag or commit v9"):
        configure(admin, library.pk, ref="v9")
    assert (library_of(library.pk).ref, library_of(library.pk).commit) == (first[:8], first)


def test_the_files_are_the_commits_bytes_and_mirrors_count_once(admin, forge):
    files = shelved("ship", "walnut", ".claude/skills") | shelved("top", "$Format:%H$", ".")
    (forge.work / "top").mkdir()
    (forge.work / "top/run").write_text("echo")
    (forge.work / "top/run").chmod(0o755)
    (forge.work / "top/same").symlink_to("run")
    forge.commit(files | {".gitattributes": "* export-subst\nrun export-ignore\n"}, name=APP)
    library = add(admin, forge.url(APP))
    assert offered(library) == {".claude/skills/ship": "walnut", "top": "$Format:%H$"}
    others = assess(library.pk).offer.items[1].files[1:]
    assert [(f.path, f.content, f.executable) for f in others] == [
        ("top/run", b"echo", True),
        ("top/same", b"echo", True),
    ]


def test_a_failed_add_leaves_nothing(admin, cast, forge, settings, monkeypatch, tmp_path):
    url = forge.url(APP)
    rules.set_rule(admin, str(barred := lay_out(tmp_path / "barred", shelved("x"))), "never")
    for typed, ref, cause in [
        (forge.commit({"a.txt": "a"}, name="bare"), "", "no SKILL.md"),
        (url, "--all", "no branch, tag or commit --all"),
        (f"{url}/tree/main/gone", "", "has no folder gone"),
        (str(settings.DATA), "", "Loomweb's own files"),
        (str(cast.root), "main", "copied as it is"),
        (str(barred), "", "rule bars"),
    ]:
        with pytest.raises(Refusal, match=cause):
            add(admin, typed, ref)
    monkeypatch.setattr(exporting, "MOST_BYTES", 20)
    with pytest.raises(BadInput, match="a library may hold"):
        add(admin, url)
    monkeypatch.setattr(fetching, "HISTORY_BYTES", 20)
    with pytest.raises(BadInput, match="history is over"):
        add(admin, url)
    with pytest.raises(NotAllowed):
        add(cast.approver, url)
    assert not Project.with_removed.filter(is_library=True)
    assert not list(settings.DATA.glob("libraries/*")) + list(settings.DATA.glob("remotes/s*"))


def test_a_folder_that_is_one_skill_is_copied_without_following_its_links(admin, tmp_path):
    folder = lay_out(tmp_path, shelved("ship", "walnut", ".")) / "ship"
    approve(library := add(admin, str(folder)), admin)
    (folder / "outside").symlink_to(lay_out(tmp_path / "private", {"key": "henbane"}) / "key")
    assert offered(library) == {"ship": "walnut"}
    updating.update(admin, library.pk)
    assert "leaves the project" in assess(library.pk).offer.problems[0].message
    assert served(library) == {"ship": "walnut"}


def test_a_repository_whose_root_is_a_skill_is_one_skill(admin, forge):
    (text,) = shelved("ship", "walnut").values()
    url = forge.commit({"SKILL.md": text} | shelved("sample", folder="examples"), name="team/ship")
    assert offered(add(admin, url)) == {"ship": "walnut"}


def test_a_source_with_no_skill_left_is_a_failed_update(admin, tmp_path):
    approve(
        library := add(admin, str(lay_out(tmp_path / "disk", shelved("ship", "walnut")))), admin
    )
    shutil.rmtree(tmp_path / "disk/skills")
    with pytest.raises(BadInput, match=r"no SKILL\.md"):
        updating.update(admin, library.pk)
    assert served(library) == {"ship": "walnut"}


def test_a_failed_fetch_and_a_lost_folder_keep_what_was_approved(admin, forge, settings):
    approve(library := add(admin, forge.url(APP)), admin)
    for folder in ("libraries", "remotes"):
        shutil.rmtree(settings.DATA / folder)
    forge.public = False
    with pytest.raises(Refusal, match="team-app was not updated"):
        call_command("library", "update")
    assert "wants a token" in library_of(library.pk).error
    assert served(library) == {"ship": "walnut"}
    forge.public = True
    call_command("library", "update", "team-app")
    assert (library_of(library.pk).error, assess(library.pk).project.state) == ("", "trusted")


def test_the_schedule_fetches_what_is_due_once_and_only_for_an_admin(admin, forge):
    def a_day_passes():
        Library.objects.update(attempted=timezone.now() - timedelta(hours=24))

    approve(library := add(admin, forge.url(APP)), admin)
    forge.commit(shelved("ship", "hazel"), name=APP)
    assert library_schedule.due() == []
    a_day_passes()
    as_two_read_it = library_schedule.due() + library_schedule.due()
    assert list(map(library_schedule.claim, as_two_read_it)) == [True, False]
    a_day_passes()
    library_schedule.fetch_due()
    assert (offered(library), served(library)) == ({"skills/ship": "hazel"}, {"ship": "walnut"})

    a_day_passes()
    admin.is_superuser = False
    admin.save()
    library_schedule.fetch_due()
    assert "no longer an admin" in library_of(library.pk).error
    a_day_passes()
    Library.objects.update(every_hours=0)
    assert library_schedule.due() == []


def test_what_only_a_project_can_do_is_refused(admin, cast, tmp_path):
    library = add(admin, str(commit(tmp_path / "source", shelved("ship"))))
    for act in [
        lambda: moving.move(admin, library.pk, str(tmp_path / "source")),
        lambda: updating.set_remote(admin, library.pk, ""),
        lambda: projects.configure(admin, library.pk, skill_dirs=["other"]),
        lambda: projects.add_skill_dirs(admin, library.pk, [], ["mcp"]),
        transaction.atomic(lambda: allowances.add(admin, library.pk, ["example.com"])),
        lambda: import_chat(admin, library.pk, "title", []),
    ]:
        with pytest.raises(NotAllowed, match="source is a library"):
            act()
    projects.set_member(admin, library.pk, "approver", Role.APPROVER)
    with pytest.raises(NotAllowed, match="remove a library"):
        projects.remove(cast.approver, library.pk)
    projects.remove(admin, library.pk)
    assert not library.root.parent.exists() and (tmp_path / "source/skills/ship").is_dir()
