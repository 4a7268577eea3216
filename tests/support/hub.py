"""Has the scripted server answer as a model hub."""

import hashlib

from tests.support.model_server import Reply


def publish(server, repository, weights, pause=None):
    file = {"size": len(weights), "lfs": {"oid": hashlib.sha256(weights).hexdigest()}}
    server.pages[f"/api/models/{repository}/tree/main"] = [
        {"path": "README.md", "size": 1},
        {"path": "mmproj-Q4_K_M.gguf", "size": 1},
        {"path": "small-Q8_0.gguf", "size": 2},
        {"path": "small-Q4_K_M.gguf", **file},
    ]
    server.pages[f"/{repository}/resolve/main/small-Q4_K_M.gguf"] = Reply(raw=weights, pause=pause)
