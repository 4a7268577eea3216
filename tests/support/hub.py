"""Has the scripted server answer as a model hub."""

import hashlib

from tests.support.model_server import Reply

COMMIT = "c0ffee" + "0" * 34


def publish(server, repository, weights, pause=None):
    """A usual repository, in which `weights` is the file to take."""
    others = ["README.md", "mmproj-Q4_K_M.gguf", "imatrix.gguf", "small-Q8_0.gguf"]
    publish_files(server, repository, dict.fromkeys(others, b"x") | {"small-Q4_K_M.gguf": weights})
    server.pages[address_of(repository, "small-Q4_K_M.gguf")].pause = pause


def publish_files(server, repository, files, token=None):
    """With a token, the repository is gated: all may list it, and its holder may download."""
    listed = [{"type": "directory", "path": "Q4_K_M", "oid": COMMIT}]
    for path, content in files.items():
        size, digest = len(content), hashlib.sha256(content).hexdigest()
        lfs = {"size": size, "oid": digest, "pointerSize": 130}
        listed.append({"type": "file", "path": path, "oid": digest[:40], "size": size, "lfs": lfs})
        headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{digest}"', "Content-Length": size}
        server.pages[address_of(repository, path)] = Reply(raw=content)
        server.pages["HEAD", address_of(repository, path)] = (headers, token)
    server.pages[f"/api/models/{repository}"] = {"id": repository, "sha": COMMIT}
    server.pages[f"/api/models/{repository}/tree/{COMMIT}"] = listed


def address_of(repository, path):
    return f"/{repository}/resolve/{COMMIT}/{path}"
