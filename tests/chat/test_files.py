import re
from io import BytesIO

from PIL import Image

from tests.support.files import lay_out
from tests.support.git import commit
from tests.support.uploads import picture

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def get(server, chat, path, route="", **more):
    return server.owner.http.get(f"/api/chats/{chat.id}/file{route}", params={"path": path, **more})


def viewed(server, chat, path, **more):
    return get(server, chat, path, "/view", **more).json()["html"]


def test_html_and_svg_are_only_downloaded_or_shown_as_text(server, open_chat):
    chat = open_chat({"a.svg": SVG, 'ré"sumé.html': SVG})
    for path in ("a.svg", 'ré"sumé.html'):
        answer = get(server, chat, path)
        assert answer.text == SVG and answer.headers["Content-Type"] == "application/octet-stream"
        assert answer.headers["Content-Disposition"].startswith("attachment; filename")
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        assert get(server, chat, path, "/picture").status_code == 422
        assert "<script" not in (html := viewed(server, chat, path)) and "alert" in html


def test_only_what_the_tools_may_read_is_served(server, open_chat, root, tmp_path):
    chat = open_chat({"AGENTS.md": "approved", "src/a.py": "x"})
    assert get(server, chat, "AGENTS.md").text == "approved"
    (tmp_path / "outside.txt").write_text("lovage")
    (root / "AGENTS.md").write_text("lovage")
    (root / "out.txt").symlink_to(tmp_path / "outside.txt")
    (root / "notes.txt").symlink_to("AGENTS.md")
    (root / "data").symlink_to(server.data)
    private = next(path.name for path in server.data.iterdir() if path.is_file())
    outside = ["out.txt", "../outside.txt", f":/{tmp_path}/outside.txt", f"data/{private}"]
    refusals = dict.fromkeys(outside, (403, "outside the project")) | {
        "AGENTS.md": (403, "not approved"),
        "notes.txt": (403, "not approved"),
        "a\0": (403, "NUL"),
        "absent.txt": (404, "no file absent.txt"),
        "src/a.py/b": (404, "no file"),
        "src": (422, "a folder"),
        "x" * 300: (422, "too long"),
    }
    for path, (status, cause) in refusals.items():
        for route in ("", "/view", "/picture"):
            answer = get(server, chat, path, route)
            assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), path
    asked = [*refusals, "src/a.py", str(root / "src/a.py")]
    found = server.owner.api("POST", f"/chats/{chat.id}/files/existing", paths=asked)
    assert found == ["AGENTS.md", "notes.txt", *asked[-2:]]


def test_a_file_too_large_for_the_tools_still_downloads(server, open_chat, root):
    chat = open_chat()
    with (root / "report.pdf").open("wb") as file:
        file.seek(100 * 2**20)
        file.write(b"end")
    content = get(server, chat, "report.pdf").content
    assert len(content) == 100 * 2**20 + 3 and content.endswith(b"end")
    assert "too large to show" in viewed(server, chat, "report.pdf")


def test_each_kind_of_file_is_shown_or_the_cause_is_named(server, open_chat, root):
    chat = open_chat({"long.txt": "".join(f"row {n}\n" for n in range(1, 20_001)), "empty": ""})
    for name, content in {
        "windows.txt": "café\r\nthé\r\n".encode("utf-16"),
        "a.jpg": picture((30, 20), "JPEG") + b"<script>",
        "cut.png": picture()[:60],
        "plain.pdf": b"%PDF-1.4",
        "big.log": b"x" * (2**20 + 1),
    }.items():
        (root / name).write_bytes(content)
    rows = re.findall(r'line="(\d+)">row (\d+)', viewed(server, chat, "long.txt", line=12_000))
    assert len(rows) == 5000 and ("12000", "12000") in rows
    shown = get(server, chat, "a.jpg", "/picture").content
    assert Image.open(BytesIO(shown)).size == (30, 20) and b"<script>" not in shown
    for path, words in {
        "windows.txt": 'data-line="2">thé<',
        "empty": "is empty",
        "cut.png": "broken picture",
        "plain.pdf": "not shown here",
        "big.log": "over 1 MiB",
    }.items():
        assert words in viewed(server, chat, path)
    assert "no line 9" in viewed(server, chat, "windows.txt", line=9)


def test_a_checkouts_own_files_are_served(server, root, sandboxed):
    commit(root, {"pkg/a.txt": "committed", "top.txt": "top"})
    chat = server.owner.new_chat(server.owner.register(root / "pkg"), checkout=True)
    lay_out(chat.root, {"a.txt": "in the checkout"})
    for path in ("a.txt", ":/pkg/a.txt"):
        assert get(server, chat, path).text == "in the checkout"
    assert get(server, chat, ":/top.txt").text == "top"
    assert get(server, chat, str(root / "pkg/a.txt")).status_code == 403
