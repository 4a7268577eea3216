import os
import subprocess
import sys

import pytest
from huggingface_hub import close_session, constants

from loomweb.providers import downloads
from loomweb.providers.protocol import ModelError
from tests.support.files import lay_out
from tests.support.hub import COMMIT, address_of, publish, publish_files
from tests.support.model_server import Reply
from tests.support.server import REPOSITORY, wait_for
from tests.support.services import free_port

WEIGHTS = b"GGUF" * 1000
FILE = address_of("maker/small", "small-Q4_K_M.gguf")
SHARDS = {f"Q4_K_M/big-0000{n}-of-00003.gguf": bytes([n]) * (40 - n) for n in (1, 2, 3)}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "models"


@pytest.fixture
def download(model, monkeypatch, tmp_path, folder):
    """Runs one to its end, and gives its progress."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in ("HF_TOKEN", "SSL_CERT_FILE", "SSL_CERT_DIR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", model.url)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
    monkeypatch.setattr(downloads, "downloads", {})
    publish(model, "maker/small", WEIGHTS)

    def finished(source="maker/small"):
        downloads.start(source, folder)
        wait_for(lambda: downloads.downloads[source].finished)
        return downloads.downloads[source]

    close_session()  # the client reads the proxy and certificate settings once
    yield finished
    close_session()


def test_the_usual_quantization_is_downloaded(download, folder):
    assert download() == downloads.Download(4000, 4000, "", True)
    assert downloads.downloaded(folder) == ["maker/small"]
    assert downloads.file_for("maker/small", folder).read_bytes() == WEIGHTS
    assert not list(folder.glob("*.unfinished"))


def test_a_model_that_the_first_release_downloaded_is_listed_and_used(download, folder):
    lay_out(folder, {"old%2Fmodel%3AQ8_0.gguf": "weights", "old%2Fhalf.partial": "wei"})
    assert downloads.downloaded(folder) == ["old/model:Q8_0"]
    assert download("old/model:Q8_0").error == ""
    assert downloads.file_for("old/model:Q8_0", folder).read_text() == "weights"


def test_the_hubs_client_is_not_loaded_at_start_up():
    check = "import sys, loomweb.providers.catalog; sys.exit('huggingface_hub' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=REPOSITORY).returncode == 0


@pytest.mark.parametrize(
    ("sizes", "wanted", "taken"),
    [
        ({"a-Q8_0.gguf": 8, "a-Q2_K.GGUF": 2, "a.imatrix.gguf": 1}, "", "a-Q2_K.GGUF"),
        ({"a-Q8_0.gguf": 8, "imatrix_maker.gguf": 1, "x/MMPROJ-Q4_K_M.gguf": 1}, "", "a-Q8_0.gguf"),
        ({"a-imatrix-IQ4_XS.gguf": 4, "a-Q8_0.gguf": 8}, "", "a-imatrix-IQ4_XS.gguf"),
        ({"a-00001-of-00002.gguf": 5, "a-00002-of-00002.gguf": 1, "b.gguf": 5}, "", "b.gguf"),
        ({"a-00002-of-00002.gguf": 1, "b.gguf": 5}, "", "b.gguf"),
        (dict.fromkeys(SHARDS, 1), "00002", "Q4_K_M/big-00001-of-00003.gguf"),
    ],
)
def test_the_smallest_whole_model_is_chosen(sizes, wanted, taken):
    files = [{"path": path, "size": size} for path, size in sizes.items()]
    assert downloads.chosen(files, wanted)["path"] == taken


def test_a_split_model_is_listed_only_when_all_its_shards_have_come(download, model, folder):
    publish_files(model, "maker/big", SHARDS)
    first, _, last = (address_of("maker/big", path) for path in SHARDS)
    kept = model.pages.pop(last)
    assert download("maker/big").error and downloads.downloaded(folder) == []

    model.pages[last] = kept
    del model.pages[first]  # it has come already
    assert download("maker/big") == downloads.Download(114, 114, "", True)
    assert downloads.downloaded(folder) == ["maker/big"]
    file = downloads.file_for("maker/big", folder)
    assert file.name.endswith("-00001-of-00003.gguf")
    assert [shard.read_bytes() for shard in sorted(file.parent.iterdir())] == [*SHARDS.values()]


def test_a_split_model_that_lacks_a_shard_is_refused(download, model):
    publish_files(model, "maker/big", dict(list(SHARDS.items())[::2]))
    assert "lacks Q4_K_M/big-00002-of-00003.gguf" in download("maker/big").error


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a-00002-of-00003.gguf", "Name the first, .*a-00001-of-00003.gguf"),
        ("a-00001-of-00003.gguf", "lacks .*a-00003-of-00003.gguf"),
        ("mmproj-F16.gguf", "projector"),
    ],
)
def test_a_file_that_is_no_whole_model_is_refused(folder, name, words):
    lay_out(folder, dict.fromkeys(["a-00001-of-00003.gguf", "a-00002-of-00003.gguf", name], "x"))
    with pytest.raises(ModelError, match=words):
        downloads.file_for(str(folder / name), folder)


def test_a_dropped_connection_is_picked_up_where_it_stopped(download, model, folder):
    weights = bytes(range(250)) * 6000
    publish(model, "maker/small", weights)
    model.pages[FILE] = Reply(raw=weights[:1_000_000], hang_up=True)
    downloads.start("maker/small", folder)
    wait_for(lambda: downloads.downloads["maker/small"].done == 1_000_000)
    assert downloads.downloaded(folder) == []
    model.pages[FILE] = Reply(raw=weights[1_000_000:], status=206)
    assert download().error == ""
    assert downloads.file_for("maker/small", folder).read_bytes() == weights


def test_a_damaged_download_is_not_kept(download, model, folder):
    model.pages[FILE] = Reply(raw=WEIGHTS[::-1])
    assert "checksum" in download().error and downloads.downloaded(folder) == []
    model.pages[FILE] = Reply(raw=WEIGHTS)
    assert download().error == "" and downloads.downloaded(folder) == ["maker/small"]


@pytest.mark.parametrize("saved", [True, False])
def test_a_gated_model_needs_a_saved_or_a_set_token(download, model, monkeypatch, tmp_path, saved):
    publish_files(model, "maker/gated", {"a.gguf": WEIGHTS}, token="hf_key")
    error = download("maker/gated").error
    assert "is gated" in error and "hf auth login" in error
    if saved:
        (tmp_path / "token").write_text("hf_key\r\n")
    else:
        monkeypatch.setenv("HF_TOKEN", "hf_key")
    assert download("maker/gated").error == ""


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("maker/other", "no repository maker/other"),
        ("maker/a--b", "not a repository's name"),
        ("maker/small:Q2", "no Q2 GGUF"),
        ("maker/small:mmproj", "no mmproj GGUF"),
        ("maker/small:imatrix", "no imatrix GGUF"),
    ],
)
def test_what_is_not_published_is_named(download, source, words):
    assert words in download(source).error


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("HF_ENDPOINT", "http://127.0.0.1:{closed}"),
        ("HF_ENDPOINT", "127.0.0.1:{closed}"),
        ("HTTP_PROXY", "http://me:samphire@127.0.0.1:{closed}"),
        ("ALL_PROXY", "socks5://127.0.0.1:{closed}"),
        ("ALL_PROXY", "ftp://me:samphire@127.0.0.1:{closed}"),
        ("HTTPS_PROXY", "http://127.0.0.1:port"),
        ("SSL_CERT_FILE", "{folder}/missing.pem"),
        ("SSL_CERT_FILE", __file__),
    ],
)
def test_a_broken_setting_is_named(download, monkeypatch, tmp_path, setting, value):
    monkeypatch.setenv(setting, value.format(closed=free_port(), folder=tmp_path))
    error = download().error
    assert setting in error and "samphire" not in error


def test_a_model_that_the_disk_cannot_hold_is_refused_at_once(download, model):
    model.pages[f"/api/models/maker/small/tree/{COMMIT}"][-1]["size"] = 10**18
    assert "Free some disk space" in download().error


def test_a_folder_that_cannot_be_written_is_named(download, folder):
    folder.write_text("a file in its place")
    assert f"Cannot write in {folder}" in download().error
