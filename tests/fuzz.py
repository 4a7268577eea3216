"""Coverage-guided fuzzing of the parsers: `python -m tests.fuzz TARGET -max_total_time=180`.

It needs `pip install atheris`. What it finds becomes an ordinary test.
"""

import json
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris

from tests.support import model_formats
from tests.support.model_server import Reply

with atheris.instrument_imports(include=["loomweb"]):
    from loomweb.instructions import mcp_entry
    from loomweb.instructions.disk import Unusable
    from loomweb.instructions.findings import findings_in
    from loomweb.instructions.mcp_pins import named_paths
    from loomweb.instructions.skill_file import read_skill_file
    from loomweb.providers import anthropic, ollama, openai
    from loomweb.providers.protocol import ModelError
    from loomweb.trust import store


def skill(content):
    read = read_skill_file(content)
    assert "\n" not in read.description
    (read.name("folder") + read.description + read.body).encode()


def entries(content):
    with suppress(store.Unreadable):
        parsed = store.parse(content)
        for path in parsed:
            store.entry_in(parsed, path).encode()


def mcp(content):
    with suppress(Unusable):
        for name, entry in mcp_entry.entries_in(content).items():
            server = mcp_entry.server_from(name, entry, ".mcp.json#a", "/p/.mcp.json")
            mcp_entry.filled(server, dict.fromkeys(server.secrets, "x"))
            " ".join(map(str, findings_in(server))).encode()
            assert not any(".." in path.split("/") for path in named_paths(server, "/p"))


def stream(reader_type, content):
    reader, middle = reader_type(), len(content) // 2
    with suppress(ModelError):
        for chunk in (content[:middle], content[middle:], b"\n\n"):
            assert all(isinstance(part.text, str) for part in reader.read(chunk))
        json.dumps([[c.id + c.name, c.arguments] for c in reader.finish().calls], allow_nan=False)


REPLY = Reply("Déjà vu", [("search", {"pattern": "é"})], reasoning="Hm")
SKILL = "---\nname: \"a\\u00e9\"\ndescription: >2-\n  b # c\nk: 'd''\n e'\nj: !!str &x f\n---\nBody"
SERVERS = {
    "a": {"command": "sh", "args": ["-c", "cd b; npx ./c ${D:-e}"], "env": {"F": "${G}"}},
    "h": {"type": "http", "url": "https://h.example", "headers": {"I": "${J}"}},
}
TARGETS = {
    "mcp": (mcp, json.dumps({"mcpServers": SERVERS})),
    "skill": (skill, SKILL),
    "store": (entries, '{"/p": {"trusted": true, "decided": "0001-01-02T03:04:05.6+01:00"}}'),
} | {
    name: (partial(stream, module.Reader), "".join(getattr(model_formats, name)(REPLY, 5)))
    for name, module in (("ollama", ollama), ("openai", openai), ("anthropic", anthropic))
}

if __name__ == "__main__":
    target, seed = TARGETS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        Path(corpus, "seed").write_text(seed)
        atheris.Setup([sys.argv[0], corpus, "-timeout=5", *sys.argv[2:]], target)
        atheris.Fuzz()
