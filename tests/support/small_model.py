"""Converts SmolLM2-135M-Instruct (Hugging Face TB, Apache-2.0) to a GGUF file, once."""

import json
from pathlib import Path

import gguf
import numpy
from huggingface_hub import hf_hub_download

from tests.support.server import REPOSITORY

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEPT = REPOSITORY / ".cache/smollm2.gguf"
SHAPE = {
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "block_count": "num_hidden_layers",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
}


def fetched(name):
    return Path(hf_hub_download(SOURCE, name))


def small_model():
    if not KEPT.exists():
        KEPT.parent.mkdir(exist_ok=True)
        convert(KEPT.with_suffix(".partial"))
        KEPT.with_suffix(".partial").rename(KEPT)
    return KEPT


def convert(target):
    shape = json.loads(fetched("config.json").read_text())
    file = gguf.GGUFWriter(target, "llama")
    for key, original in SHAPE.items():
        file.add_uint32(f"llama.{key}", shape[original])
    file.add_float32("llama.rope.freq_base", shape["rope_theta"])
    file.add_float32("llama.attention.layer_norm_rms_epsilon", shape["rms_norm_eps"])

    words = gguf.BpeVocab(fetched("tokenizer.json").parent)
    file.add_string("tokenizer.ggml.model", "gpt2")
    file.add_string("tokenizer.ggml.pre", "smollm")
    file.add_token_list([text for text, _, _ in words.all_tokens()])
    gguf.SpecialVocab(fetched("tokenizer_config.json").parent, load_merges=True).add_to_gguf(file)

    head_size = shape["hidden_size"] // shape["num_attention_heads"]
    # llama.cpp rotates neighbouring rows of a head, where the original rotates its two halves.
    neighbours = numpy.arange(head_size).reshape(2, -1).T.ravel()
    renamed = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, shape["num_hidden_layers"])
    for name, weights in weights_in(fetched("model.safetensors")):
        if name.endswith(("q_proj", "k_proj")):
            weights = weights.reshape(-1, head_size, weights.shape[1])[:, neighbours].reshape(
                weights.shape
            )
        file.add_tensor(
            f"{renamed[name]}.weight", weights.astype("f2" if weights.ndim == 2 else "f4")
        )
    for write in (
        file.write_header_to_file,
        file.write_kv_data_to_file,
        file.write_tensors_to_file,
        file.close,
    ):
        write()


def weights_in(path):
    with path.open("rb") as file:
        index = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        halves = numpy.fromfile(file, numpy.uint16)
    for name, entry in index.items():
        if name.endswith(".weight"):
            first, last = (offset // 2 for offset in entry["data_offsets"])
            # A bfloat16 is the upper half of a float32.
            whole = numpy.left_shift(halves[first:last], 16, dtype=numpy.uint32)
            yield name.removesuffix(".weight"), whole.view(numpy.float32).reshape(entry["shape"])
