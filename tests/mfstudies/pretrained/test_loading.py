"""Passages, folders and refusals."""

import hashlib

import numpy as np
import pytest

from mfstudies.pretrained import load_decoder, load_encoder
from mfstudies.pretrained.passages import halves, readable
from mfstudies.pretrained.sources import pinned

from .tiny import TinyModel
from .tiny_tokenizers import unigram, word_piece


def pieces(tiny, text, length):
    return [
        [tiny.vocabulary[i] for i in row]
        for row in load_encoder(tiny.folder).passages(text, length)
    ]


@pytest.mark.parametrize("as_json", [False, True])
def test_passages(tiny, as_json):
    tiny.save()
    if as_json:
        tiny.write("tokenizer.json", word_piece(tiny.vocabulary))
    assert pieces(tiny, "The cats sat. Café [SEP] zebra dog", 7) == [
        ["[CLS]", "the", "cat", "##s", "sat", ".", "[SEP]"],
        ["[CLS]", "cafe", "[", "sep", "]", "[UNK]", "[SEP]"],
    ]
    assert pieces(tiny, "the", 7) == []
    with pytest.raises(ValueError, match="from 3 to 20"):
        pieces(tiny, "the", 21)


def test_a_vocabulary_with_capitals_needs_its_case_stated(tiny):
    tiny.vocabulary[-1] = "The"
    with pytest.raises(ValueError, match="do_lower_case"):
        load_encoder(tiny.save())
    for lower, piece in [(False, "The"), (True, "the")]:
        tiny.write("tokenizer_config.json", {"do_lower_case": lower})
        assert pieces(tiny, "The", 3)[0][1] == piece


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"tokenizer_config.json": {"auto_map": {"AutoTokenizer": ["a.B", None]}}}, "own code"),
        ({"tokenizer_config.json": {"unk_token": "<unk>"}}, "lacks <unk>"),
        ({"tokenizer_config.json": {"tokenizer_class": "GPT2Tokenizer"}}, "without tokenizer.json"),
        ({"tokenizer_config.json": {"added_tokens_decoder": [1]}}, "cannot be used"),
        ({"added_tokens.json": {"zebra": 40}}, "'zebra' is listed with id 40"),
        ({"tokenizer.json": unigram()}, "holds a Unigram vocabulary"),
    ],
)
def test_tokenizers_that_would_give_other_ids_are_refused(tiny, files, message):
    for name, content in files.items():
        tiny.write(name, content)
    with pytest.raises(ValueError, match=message):
        load_encoder(tiny.save())


def test_text_that_the_model_cannot_read_is_refused_with_its_share(tiny):
    encoder = load_encoder(tiny.save())
    with pytest.raises(ValueError, match="cannot read this text: 75.0% of its tokens"):
        readable(encoder, "the 猫坐在", 3)
    rows, share = readable(encoder, "the cat " * 12 + "ሰላም", 4)
    assert (rows.tolist(), share) == ([[2, 4, 5, 3]], 1 / 25)


def test_a_unigram_tokenizer_counts_its_unknown_tokens(tiny):
    tiny.roberta("xlm-roberta")
    assert load_encoder(tiny.save()).unknown_share("the猫") == 1 / 2


def test_an_encoder_in_a_subfolder(tmp_path):
    model = TinyModel(tmp_path / "old" / "0_Transformer")
    expected = load_encoder(model.save()).sha256
    (tmp_path / "old" / "config.json").write_text('{"__version__": "1.0"}')
    dense = TinyModel(tmp_path / "old" / "2_Dense").save("F16")
    with pytest.raises(ValueError, match=r"several models \(0_Transformer/, 2_Dense/\)"):
        load_encoder(tmp_path / "old")
    (dense / "vocab.txt").unlink()
    encoder = load_encoder(tmp_path / "old")
    assert (encoder.name, encoder.sha256) == ("old", expected)


def test_halves_are_of_the_size_asked_for_or_refused():
    first, second = halves(np.arange(7), 3, seed=0)
    assert len(set(first) & {0, 1, 2, 3}) == 3
    assert sorted(second) == [4, 5, 6]
    with pytest.raises(ValueError, match="need 8 passages, got 7"):
        halves(np.arange(7), 4, seed=0)


def test_a_pin_applies_only_to_its_own_bare_name():
    pins = ["a/b@123", "a/bc@456"]
    assert [pinned(name, pins) for name in ("a/bc", "a/b@main", "a")] == [pins[1], "a/b@main", "a"]


@pytest.mark.parametrize(
    ("family", "change", "message"),
    [
        ("gpt2", {"model_type": "bert"}, "an encoder, for chapter 12"),
        ("gpt2", {"model_type": "mistral"}, "'mistral'.* not supported"),
        ("gpt2", {"add_cross_attention": True}, "cross-attention"),
        ("gpt2", {"n_head": 3}, "do not divide"),
        ("llama", {"num_key_value_heads": 3}, "do not divide"),
        ("llama", {"rope_scaling": {"rope_type": "yarn"}}, "'yarn' is not supported"),
        ("llama", {"rope_scaling": {"rope_type": "linear"}}, "factor as a positive number"),
        ("llama", {"rope_interleaved": True}, "interleaved"),
        ("llama", {"hidden_size": 10**6, "intermediate_size": 10**7}, "weights would take"),
    ],
)
def test_unsupported_decoders(tiny, family, change, message):
    getattr(tiny, family)()
    tiny.config |= change
    with pytest.raises(ValueError, match=message):
        load_decoder(tiny.save())


def test_a_folder_is_recorded_by_name_and_checksum(tiny):
    encoder = load_encoder(str(tiny.save()))
    digest = hashlib.sha256((tiny.folder / "model.safetensors").read_bytes()).hexdigest()
    assert (encoder.name, encoder.revision, encoder.sha256) == ("tiny", None, digest)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "gpt2"}, "'gpt2'.* not supported.* chapter 15"),
        ({"model_type": "roberta", "pad_token_id": None}, "pad_token_id as None.* usually 1"),
        ({"model_type": "mpnet"}, "'mpnet'.* not supported"),
        ({"auto_map": {"AutoModel": "custom.Model"}}, "own code"),
        ({"is_decoder": True}, "causal"),
        ({"position_embedding_type": "relative_key"}, "absolute positions"),
        ({"hidden_act": "swiglu"}, "activation 'swiglu'"),
        ({"num_attention_heads": 3}, "do not divide"),
        ({"hidden_size": None}, "hidden_size as a positive integer"),
        ({"intermediate_size": 16}, r"shape \(12, 8\), but config.json implies \(16, 8\)"),
        ({"num_hidden_layers": 3}, "lack encoder.layer.2"),
    ],
)
def test_unsupported_settings(tiny, change, message):
    tiny.config |= change
    with pytest.raises(ValueError, match=message):
        load_encoder(tiny.save())


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", None, "no config.json"),
        ("config.json", b"{", "not valid JSON"),
        ("vocab.txt", None, "neither tokenizer.json nor vocab.txt"),
        ("vocab.txt", b"the\n", r"lacks \[CLS\]"),
        ("tokenizer.json", b"{}", "tokenizer.json cannot be used"),
        ("tokenizer_config.json", b'{"tokenizer_class": "BertJapaneseTokenizer"}', "Japanese"),
        ("model.safetensors", None, "pickle"),
        ("model.safetensors", b"\x10" + bytes(20), "damaged"),
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ],
)
def test_missing_and_damaged_files(tiny, file, content, message):
    path = tiny.save() / file
    if content is None:
        path.unlink()
    else:
        path.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        load_encoder(tiny.folder)


def test_bad_weights(tiny):
    with pytest.raises(ValueError, match="quantised"):
        load_encoder(tiny.save("I8"))
    tiny.tensors["embeddings.LayerNorm.bias"][0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        load_encoder(tiny.save())


def test_bad_shards(tiny):
    (tiny.save(shards=2) / "model-2-of-2.safetensors").unlink()
    with pytest.raises(ValueError, match="model-2-of-2.safetensors is missing"):
        load_encoder(tiny.folder)
    (tiny.folder / "model.safetensors.index.json").write_text('{"weight_map": {"a": "a.bin"}}')
    with pytest.raises(ValueError, match="not a safetensors file"):
        load_encoder(tiny.folder)


def test_neither_a_name_nor_a_folder(tiny, tmp_path):
    for missing in ("./no-such-folder", "a/b/c", tmp_path / "absent"):
        with pytest.raises(FileNotFoundError, match="neither a folder nor a name"):
            load_encoder(missing)
    with pytest.raises(ValueError, match="give the folder"):
        load_encoder(tiny.save() / "config.json")
