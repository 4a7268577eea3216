import hashlib

import pytest

from loomweb.providers import downloads
from loomweb.providers.protocol import ModelError
from tests.support.hub import publish
from tests.support.model_server import Reply

WEIGHTS = b"GGUF" * 1000


@pytest.fixture
def fetch(model, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_ENDPOINT", model.url)
    publish(model, "maker/small", WEIGHTS)

    def fetched(source="maker/small"):
        downloads.fetch(source, downloads.place_of(source, tmp_path), downloads.Download())
        return hashlib.sha256(downloads.file_for(source, tmp_path).read_bytes()).digest()

    return fetched


def test_the_usual_quantization_is_downloaded(fetch, tmp_path):
    assert fetch() == hashlib.sha256(WEIGHTS).digest()
    assert downloads.downloaded(tmp_path) == ["maker/small"]


def test_a_download_goes_on_where_it_stopped(fetch, model, tmp_path):
    downloads.place_of("maker/small", tmp_path).with_suffix(".partial").write_bytes(WEIGHTS[:1000])
    model.pages["/maker/small/resolve/main/small-Q4_K_M.gguf"] = Reply(
        raw=WEIGHTS[1000:], status=206
    )
    assert fetch() == hashlib.sha256(WEIGHTS).digest()


def test_a_damaged_download_is_not_kept(fetch, model, tmp_path):
    model.pages["/maker/small/resolve/main/small-Q4_K_M.gguf"] = Reply(raw=WEIGHTS[::-1])
    with pytest.raises(ModelError, match="checksum"):
        fetch()
    assert downloads.downloaded(tmp_path) == []


@pytest.mark.parametrize(
    ("source", "words"), [("maker/other", "404"), ("maker/small:Q2", "no Q2 GGUF")]
)
def test_what_is_not_published_is_named(fetch, source, words):
    with pytest.raises(ModelError, match=words):
        fetch(source)
