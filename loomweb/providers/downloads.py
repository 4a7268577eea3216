"""GGUF files for the embedded model: a path, or a download from Hugging Face."""

import hashlib
import os
import re
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import httpx
from filelock import FileLock

from loomweb.providers.protocol import ModelError

SUGGESTED = "unsloth/Qwen3.5-4B-GGUF"
SUGGESTED_SIZE = "2.7 GB"
USUAL_QUANTIZATION = "q4_k_m"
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
    if is_remote(source):
        return folder / f"{quote(source, safe='')}.gguf"
    return Path(os.path.abspath(os.path.expanduser(source)))


def downloaded(folder: Path) -> list[str]:
    return sorted(unquote(file.stem) for file in folder.glob("*.gguf"))


def file_for(source: str, folder: Path) -> Path:
    file = place_of(source, folder)
    if os.path.isfile(file):
        return file
    if is_remote(source):
        raise ModelError(f"{source} is not downloaded yet. Download it on the Models page.")
    raise ModelError(f"There is no model file {file}. Give the path of a .gguf file.")


def start(source: str, folder: Path) -> None:
    """In the background; `downloads` has its progress."""
    if source in downloads and not downloads[source].finished:
        return
    progress = downloads[source] = Download()

    def run() -> None:
        try:
            fetch(source, place_of(source, folder), progress)
        except (ModelError, OSError, httpx.HTTPError, ValueError, KeyError) as error:
            progress.error = (
                f"The download failed: {error}. Try again; it goes on where it stopped."
            )
        finally:
            progress.finished = True

    threading.Thread(target=run, daemon=True).start()


def fetch(source: str, target: Path, progress: Download) -> None:
    repository, _, wanted = source.partition(":")
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    token = os.environ.get("HF_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    client = httpx.Client(base_url=hub, headers=headers, follow_redirects=True, timeout=60)
    with client, FileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        listing = client.get(f"/api/models/{repository}/tree/main")
        if not listing.is_success:
            raise ModelError(f"{hub} answered {listing.status_code} for {repository}")
        file = chosen(listing.json(), wanted)
        progress.total = file["size"]
        append_rest(client, f"/{repository}/resolve/main/{quote(file['path'])}", partial, progress)
        with partial.open("rb") as opened:
            digest = hashlib.file_digest(opened, "sha256").hexdigest()
        if progress.done != progress.total or digest != file.get("lfs", {}).get("oid", digest):
            partial.unlink()
            raise ModelError("the file does not match its published checksum")
        partial.rename(target)


def chosen(files: list[dict[str, Any]], wanted: str) -> dict[str, Any]:
    names = {file["path"].lower(): file for file in files}
    models = {n: file for n, file in names.items() if n.endswith(".gguf") and "mmproj" not in n}
    fitting = [
        file for name, file in models.items() if (wanted.lower() or USUAL_QUANTIZATION) in name
    ]
    if not (fitting := fitting or ([] if wanted else list(models.values()))):
        raise ModelError(f"the repository has no {wanted} GGUF file".replace("  ", " "))
    return min(fitting, key=lambda file: file["size"])


def append_rest(client: httpx.Client, url: str, partial: Path, progress: Download) -> None:
    progress.done = partial.stat().st_size if partial.exists() else 0
    if progress.done >= progress.total:
        return
    if shutil.disk_usage(partial.parent).free < progress.total - progress.done:
        raise ModelError(f"{partial.parent} needs {progress.total / 1e9:.1f} GB of free space")
    with client.stream("GET", url, headers={"Range": f"bytes={progress.done}-"}) as response:
        if not response.is_success:
            raise ModelError(f"the server answered {response.status_code}")
        if response.status_code != httpx.codes.PARTIAL_CONTENT:
            progress.done = 0
        with partial.open("ab" if progress.done else "wb") as file:
            for chunk in response.iter_bytes():
                progress.done += file.write(chunk)
