"""GGUF files for the embedded model: a path, or a download from Hugging Face."""

import hashlib
import os
import re
import shutil
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from filelock import FileLock

from loomweb.providers.gguf_names import is_accessory, shards_of
from loomweb.providers.protocol import ModelError

SUGGESTED = "unsloth/Qwen3.5-4B-GGUF"
SUGGESTED_SIZE = "2.7 GB"
USUAL_QUANTIZATION = "q4_k_m"
SPLIT = ".shards"  # ends the name of a folder that holds all the shards of a model
REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w.-]*))?", re.A)


@dataclass
class Download:
    done: int = 0
    total: int = 0
    error: str = ""
    finished: bool = False


downloads: dict[str, Download] = {}


def is_remote(source: str) -> bool:
    """OWNER/REPOSITORY, or OWNER/REPOSITORY:FILE with any part of a file's name."""
    match = REPOSITORY.fullmatch(source)
    return bool(match and not match[1].lower().endswith(".gguf"))


def place_of(source: str, folder: Path) -> Path:
    """The file to load. Of a split model it is the first shard, and the others are beside it."""
    if not is_remote(source):
        return Path(os.path.abspath(os.path.expanduser(source)))
    single = folder / f"{quote(source, safe='')}.gguf"
    shards = single.with_suffix(SPLIT)
    return min(shards.glob("model-*.gguf"), default=single) if os.path.isdir(shards) else single


def downloaded(folder: Path) -> list[str]:
    sources = {unquote(place.stem) for end in (".gguf", SPLIT) for place in folder.glob(f"*{end}")}
    return sorted(s for s in sources if is_remote(s) and place_of(s, folder).is_file())


def file_for(source: str, folder: Path) -> Path:
    file = place_of(source, folder)
    if not os.path.isfile(file):
        if is_remote(source):
            raise ModelError(f"{source} is not downloaded yet. Download it on the Models page.")
        raise ModelError(f"There is no model file {file}. Give the path of a .gguf file.")
    if not is_remote(source) and is_accessory(file.name):
        raise ModelError(f"{file} is a projector or an importance matrix. Name the model's file.")
    shards = shards_of(str(file))
    if shards[0] != str(file):
        raise ModelError(f"{file} is a later shard of a split model. Name the first, {shards[0]}.")
    if missing := next((shard for shard in shards if not os.path.isfile(shard)), None):
        raise ModelError(f"The split model lacks {missing}. Put all its shards in that folder.")
    return file


def start(source: str, folder: Path) -> None:
    """In the background; `downloads` has its progress."""
    if source in downloads and not downloads[source].finished:
        return
    progress = downloads[source] = Download()

    def run() -> None:
        try:
            fetch(source, place_of(source, folder), progress)
        except ModelError as error:
            progress.error = str(error)
        except OSError as error:
            progress.error = (
                f"Cannot write in {folder} ({error.strerror}). "
                "Free some disk space or correct its permissions, and try again."
            )
        finally:
            progress.finished = True

    threading.Thread(target=run, daemon=True).start()


def fetch(source: str, target: Path, progress: Download) -> None:
    """The model gets its listed name in one step, once all of it has come and is checked."""
    from loomweb.providers import hub

    if target.exists():
        return
    repository, _, wanted = source.partition(":")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.exists() or any(target.with_suffix(SPLIT).glob("model-*.gguf")):
            return
        commit, listed = hub.listing(repository)
        by_path = {file["path"]: file for file in listed}
        files = [by_path[path] for path in shards_of(chosen(listed, wanted)["path"])]
        progress.total = sum(file["size"] for file in files)
        draft = target.with_suffix(".unfinished")
        make_room(target, draft, files)
        for file in files:

            def report(count: int, before: int = progress.done) -> None:
                progress.done = before + count

            after = progress.done + file["size"]
            hub.download(repository, commit, file["path"], draft, report)
            progress.done = after
            verify(draft / file["path"], file["sha256"])
        put_in_place([draft / file["path"] for file in files], draft, target)


def chosen(files: list[dict[str, Any]], wanted: str) -> dict[str, Any]:
    """The smallest model that fits: its only file, or the first of its shards."""
    sizes = {
        file["path"]: file["size"]
        for file in files
        if file["path"].lower().endswith(".gguf") and not is_accessory(file["path"])
    }
    fitting = [path for path in sizes if (wanted.lower() or USUAL_QUANTIZATION) in path.lower()]
    if not (fitting := fitting or ([] if wanted else list(sizes))):
        raise ModelError(
            f"The repository has no {wanted} GGUF model. ".replace("  ", " ")
            + "Name one that has, and after a colon any part of the file's name."
        )
    whole = [shards for shards in map(shards_of, fitting) if sizes.keys() >= set(shards)]
    if not whole:
        missing = next(shard for shard in shards_of(fitting[0]) if shard not in sizes)
        raise ModelError(f"The repository lacks {missing}, a shard of that model. Choose another.")
    smallest = min(whole, key=lambda shards: sum(sizes[shard] for shard in shards))
    return next(file for file in files if file["path"] == smallest[0])


def make_room(target: Path, draft: Path, files: list[dict[str, Any]]) -> None:
    """Whole shards of an earlier try are used again. A part of a file cannot be."""
    for leftover in (target.with_suffix(".partial"), *draft.rglob("*.incomplete")):
        leftover.unlink(missing_ok=True)
    needed = sum(file["size"] for file in files if not (draft / file["path"]).exists())
    if (free := shutil.disk_usage(target.parent).free) < needed:
        raise ModelError(
            f"The model needs {needed / 1e9:,.1f} GB, and {target.parent} has {free / 1e9:,.1f} GB."
            " Free some disk space, or choose a smaller model."
        )


def verify(file: Path, published: str | None) -> None:
    """The hub's client checks only a file's size."""
    with file.open("rb") as opened:
        digest = hashlib.file_digest(opened, "sha256").hexdigest()
    if published and digest != published:
        file.unlink()
        raise ModelError(f"{file.name} does not match its published checksum. Try again.")


def put_in_place(files: list[Path], draft: Path, target: Path) -> None:
    if len(files) == 1:
        files[0].rename(target)
    else:
        # llama.cpp finds the other shards by the first one's name.
        gathered = Path(tempfile.mkdtemp(dir=draft))
        for number, file in enumerate(files, 1):
            file.rename(gathered / f"model-{number:05}-of-{len(files):05}.gguf")
        gathered.rename(target.with_suffix(SPLIT))
    shutil.rmtree(draft)
