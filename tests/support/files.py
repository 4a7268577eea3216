"""Lays out directories for tests."""

import subprocess


def lay_out(root, files=None):
    """Writes `{relative path: text or bytes}` under `root`."""
    root.mkdir(parents=True, exist_ok=True)
    for relative, content in (files or {}).items():
        target = root / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def skill_files(name, body="Do it.", description="A skill", folder=".loom/skills", **frontmatter):
    keys = {"name": name, "description": description} | frontmatter
    head = "".join(f"{key.replace('_', '-')}: {value}\n" for key, value in keys.items())
    return {f"{folder}/{name}/SKILL.md": f"---\n{head}---\n{body}\n"}


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(
        ["git", *identity, *arguments], cwd=root, check=True, capture_output=True, text=True
    ).stdout


def committed(root, files):
    git(lay_out(root, files), "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start")
