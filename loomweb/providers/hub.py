"""Hugging Face, through its own client. That is slow to load, so import this on first use."""

import errno
import logging
import os
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import getproxies

from huggingface_hub import HfApi, RepoFile, constants, errors
from huggingface_hub.utils import httpx  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import tqdm

from loomweb.providers.protocol import ModelError

LISTING_SECONDS = 30
SIGN_IN = "run `hf auth login` on the server, or set HF_TOKEN"
CA_SETTINGS = "SSL_CERT_FILE and SSL_CERT_DIR"
PROXY_SETTINGS = "HTTPS_PROXY, HTTP_PROXY and ALL_PROXY"

constants.HF_HUB_DISABLE_TELEMETRY = True
constants.DOWNLOAD_CHUNK_SIZE = 1_000_000  # the step of the page's progress bar
logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # its warnings quote signed links


def endpoint() -> str:
    return os.environ.get("HF_ENDPOINT", "").strip().rstrip("/") or "https://huggingface.co"


def listing(repository: str) -> tuple[str | None, list[dict[str, Any]]]:
    """The newest commit and its files, so that all shards come from one commit."""
    with explained(repository):
        client = HfApi(endpoint())
        commit = client.model_info(repository, timeout=LISTING_SECONDS).sha
        # `model_info` lists the files too, but a mirror may leave out sizes and checksums there.
        return commit, [
            {"path": file.path, "size": file.size, "sha256": file.lfs and file.lfs.sha256}
            for file in client.list_repo_tree(repository, revision=commit, recursive=True)
            if isinstance(file, RepoFile)
        ]


def download(
    repository: str, commit: str | None, path: str, folder: Path, report: Callable[[int], None]
) -> None:
    """To `folder / path`. `report` is told how many of its bytes have come."""

    class Bar(tqdm):
        """Xet storage writes a file in bursts, well after its bytes have arrived."""

        written = received = 0

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.written += int(n or 0)
            report(max(self.written, self.received))

        def update_transfer(self, n: int) -> None:
            self.received += n
            self.update(0)

        def set_transfer_postfix_str(self, text: str, refresh: bool) -> None:
            """The page shows no speed."""

    with explained(repository):
        HfApi(endpoint()).hf_hub_download(
            repository, path, revision=commit, local_dir=folder, tqdm_class=Bar
        )


@contextmanager
def explained(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client, its HTTP library and Xet share no base class
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES):
            raise
        hidden = isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__
        message = explanation(hidden or error, repository)
        raise ModelError(re.sub(r"//[^/\s]*@", "//", message)) from error


def explanation(error: BaseException, repository: str) -> str:
    hub = endpoint()
    if isinstance(error, errors.HfHubHTTPError):
        return refusal(error, repository)
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE forbids downloads. Unset it, and restart Loomweb."
    if isinstance(error, errors.HFValidationError):
        return f"{repository} is not a repository's name. Check its spelling."
    words = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
    bundle = os.environ.get("SSL_CERT_FILE")
    if isinstance(error, FileNotFoundError) and bundle and not os.path.exists(bundle):
        return f"SSL_CERT_FILE names {bundle}, which is missing. Correct it, and restart Loomweb."
    if isinstance(error, ssl.SSLError) or "SSL" in words:
        return f"No secure connection to {hub} ({words}). Check {CA_SETTINGS}."
    if not isinstance(error, httpx.TransportError | httpx.InvalidURL) and "proxy" not in words:
        return f"The download from {hub} failed ({words}). Try again, or check HF_ENDPOINT."
    if getproxies().keys() & {"http", "https", "all"}:
        return f"Cannot reach {hub} through the proxy ({words}). Check {PROXY_SETTINGS}."
    return f"Cannot reach {hub} ({words}). Check the network and HF_ENDPOINT, and try again."


def refusal(error: errors.HfHubHTTPError, repository: str) -> str:
    hub, status = endpoint(), error.response.status_code
    if isinstance(error, errors.GatedRepoError):
        return f"{repository} is gated. Accept its terms at {hub}/{repository}, then {SIGN_IN}."
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"{hub} no longer has a file that {repository} listed. Try again."
    if isinstance(error, errors.RepositoryNotFoundError) or status == 404:
        return (
            f"{hub} has no repository {repository} (it answered {status}). "
            f"Check the name; for a private one, {SIGN_IN}."
        )
    words = f": {error.server_message[:300].rstrip('.')}" if error.server_message else ""
    fix = f"For a token that may read it, {SIGN_IN}" if status in (401, 403) else "Try again later"
    return f"{hub} answered {status} for {repository}{words}. {fix}."
