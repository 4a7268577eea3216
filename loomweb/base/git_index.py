"""The paths in a git index, which is read as plain data."""

INDEX_BYTES = 64 * 1024 * 1024
LONGEST_PATH = 4096
STAT_BYTES = 40  # with which an entry of the index begins
HAS_MORE_FLAGS = 0x40


def index_entries(index: bytes, id_bytes: int) -> tuple[list[bytes], bytes]:
    """The paths, and the extensions that follow them. gitformat-index(5) has the format."""
    if not index.startswith(b"DIRC"):
        return [], b""
    version, count = int.from_bytes(index[4:8]), int.from_bytes(index[8:12])
    paths, path, at, room = list[bytes](), b"", 12, INDEX_BYTES
    try:
        for _ in range(count):
            flags = at + STAT_BYTES + id_bytes
            name = flags + (4 if index[flags] & HAS_MORE_FLAGS else 2)
            if version == 4:  # a number says how much of the path before is dropped
                dropped = index[name] & 127
                while index[name] & 128 and dropped <= LONGEST_PATH:
                    name += 1
                    dropped = (dropped + 1) << 7 | index[name] & 127
                end = index.index(0, name + 1)
                path, at = path[: len(path) - dropped] + index[name + 1 : end], end + 1
            else:
                end = index.index(0, name)
                path, at = index[name:end], end + 8 - (end - at) % 8
            if (room := room - len(path)) < 0:
                return paths, b""
            paths.append(path)
    except (IndexError, ValueError):
        return paths, b""
    return paths, index[at:]
