"""What a GGUF file's name says: whether it is a model, and which shards belong with it."""

import re
from pathlib import PurePath

SHARD = re.compile(r"(.*)-\d{5}-of-(?!00000)(\d{5})(\.gguf)", re.I | re.S | re.A)
# A vision projector or an importance matrix. `-imatrix-Q4_K_M` is a model made with such a matrix.
PROJECTOR = re.compile("mmproj", re.I)
MATRIX = re.compile("imatrix", re.I)
QUANTIZATION = re.compile(r"(?<![a-z0-9])(?:[it]?q\d|mxfp\d)", re.I)


def is_accessory(path: str) -> bool:
    name = PurePath(path).name
    return bool(PROJECTOR.search(name) or (MATRIX.search(name) and not QUANTIZATION.search(name)))


def shards_of(path: str) -> list[str]:
    """Every file of the model that this one belongs to, in order. Most models have one."""
    if not (match := SHARD.fullmatch(path)):
        return [path]
    stem, count, suffix = match.groups()
    return [f"{stem}-{number:05}-of-{count}{suffix}" for number in range(1, int(count) + 1)]
