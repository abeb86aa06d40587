"""Settings, files and tensors: those that we know load, and all others are refused by name."""

import numpy as np
import pytest

from mfstudies.pretrained import load_decoder, load_encoder

from .tiny import DIM, TinyModel, serialise


def made(tiny, family):
    """Turn `tiny` into this family, and return its loader."""
    if family != "bert":
        getattr(tiny, family)()
    return load_decoder if family in ("gpt2", "llama") else load_encoder


def states(model, ids):
    return np.array(list(model.hidden_states(ids)))


@pytest.mark.parametrize(
    ("family", "change", "message"),
    [
        ("llama", {"is_causal": False}, "not causal"),
        ("llama", {"is_causal": None}, "not causal"),  # transformers takes this for false
        ("gpt2", {"is_causal": False}, "not causal"),
        ("bert", {"is_causal": True}, "has causal attention"),
        ("llama", {"sliding_window": 4}, "within a window"),
        ("llama", {"attn_implementation": "owner/kernel"}, "code of its own"),
        ("llama", {"per_layer_config": {"1": {"hidden_act": "relu"}}}, "sets per_layer_config"),
        ("llama", {"rope_scaling": {"attention_factor": 2}}, "have attention_factor"),
        ("llama", {"rope_scaling": {"partial_rotary_factor": 0.5}}, "partial rotary"),
        ("bert", {"transformers_weights": "model-b.safetensors"}, "sets transformers_weights"),
        ("bert", {"configuration_files": ["b.json"]}, "sets configuration_files"),
        ("roberta", {"invented_next_year": False}, "sets invented_next_year, which we do not know"),
        ("roberta", {"pad_token_id": 40}, "too few"),
        ("gpt2", {"num_attention_heads": 4}, "num_attention_heads and n_head"),
        ("distil", {"num_hidden_layers": 1}, "num_hidden_layers and n_layers"),
    ],
)
def test_settings_that_may_change_the_model(tiny, family, change, message):
    load = made(tiny, family)
    tiny.config |= change
    with pytest.raises(ValueError, match=message):
        load(tiny.save())


@pytest.mark.parametrize("key", ["fast_tokenizer_files", "fix_mistral_regex", "post_processor"])
def test_tokenizer_settings_that_may_change_the_ids(tiny, key):
    tiny.write("tokenizer_config.json", {key: True})
    with pytest.raises(ValueError, match=f"settings have {key}"):
        load_encoder(tiny.save())


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("adapter_config.json", "adapter.*merge_and_unload"),
        ("adapter_model.safetensors", "adapter.*merge_and_unload"),
        ("adapter_model.bin", "adapter.*merge_and_unload"),
        ("delta.safetensors", "include delta.safetensors"),
        ("quantize_config.json", "include quantize_config.json"),
    ],
)
@pytest.mark.parametrize("subfolder", ["", "base"])
def test_files_that_may_change_the_model(tmp_path, file, message, subfolder):
    TinyModel(tmp_path / subfolder).save()
    (tmp_path / file).write_text("{}")
    with pytest.raises(ValueError, match=message):
        load_encoder(tmp_path)


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("llama", "model.layers.0.self_attn.q_proj.bias"),
        ("llama", "model.layers.1.self_attn.q_norm.weight"),
        ("gpt2", "transformer.h.0.attn.c_attn.lora_A.weight"),
        ("bert", "encoder.layer.0.attention.self.distance_embedding.weight"),
        ("bert", "encoder.LayerNorm.weight"),
    ],
)
def test_tensors_that_the_forward_pass_would_leave_out(tiny, family, name):
    load = made(tiny, family)
    tiny.tensors[name] = np.ones(DIM)
    with pytest.raises(ValueError, match=f"hold {name}, which has no place"):
        load(tiny.save())


@pytest.mark.parametrize(
    ("family", "tensors"),
    [
        ("bert", ["embeddings.position_ids", "pooler.dense.weight", "classifier.weight"]),
        ("gpt2", ["transformer.h.0.attn.bias", "transformer.h.0.attn.masked_bias", "score.weight"]),
        ("llama", ["model.layers.0.self_attn.rotary_emb.inv_freq", "lm_head.weight"]),
    ],
)
def test_what_training_leaves_behind_changes_nothing(tiny, ids, family, tensors):
    load = made(tiny, family)
    expected = states(load(tiny.save()), ids)
    tiny.tensors |= dict.fromkeys(tensors, np.ones(DIM))
    tiny.config |= {"_name_or_path": "a", "id2label": {"0": "no"}, "attention_dropout": 0.1}
    tiny.config |= {"pruned_heads": {}, "top_k": 50, "tie_word_embeddings": True}
    files = "generation_config.json data_config.json trainer_state.json training_args.bin notes.txt"
    for file in [*files.split(), "pytorch_model.bin", "._model.safetensors"]:
        tiny.write(file, {})
    np.testing.assert_array_equal(states(load(tiny.save()), ids), expected)


@pytest.mark.parametrize(
    ("family", "words", "head"),
    [
        ("llama", "model.embed_tokens.weight", "lm_head.weight"),
        ("gpt2", "transformer.wte.weight", "lm_head.weight"),
        ("bert", "embeddings.word_embeddings.weight", "cls.predictions.decoder.weight"),
        ("roberta", "embeddings.word_embeddings.weight", "lm_head.decoder.weight"),
        ("distil", "embeddings.word_embeddings.weight", "vocab_projector.weight"),
    ],
)
def test_tied_embeddings_may_be_stored_as_the_output_map(tiny, ids, family, words, head):
    load = made(tiny, family)
    expected = states(load(tiny.save()), ids)
    tiny.rename(words, head)
    if family == "llama":  # the one family that is untied by default
        with pytest.raises(ValueError, match="lack embed_tokens.weight"):
            load(tiny.save())
        tiny.config["tie_word_embeddings"] = True
    np.testing.assert_array_equal(states(load(tiny.save()), ids), expected)
    tiny.config["tie_word_embeddings"] = False
    with pytest.raises(ValueError, match="its weights lack"):
        load(tiny.save())


def test_weights_beside_an_index_of_shards_are_refused(tiny):
    tiny.save()
    tiny.save("F16", shards=2)
    with pytest.raises(ValueError, match="both model.safetensors and model.safetensors.index.json"):
        load_encoder(tiny.folder)
    (tiny.folder / "model.safetensors").unlink()
    assert load_encoder(tiny.folder).files == tuple(f"model-{i}-of-2.safetensors" for i in (1, 2))


def test_shards_that_overlap(tiny):
    (tiny.save(shards=2) / "model-2-of-2.safetensors").write_bytes(serialise(tiny.tensors, "F32"))
    with pytest.raises(ValueError, match="another shard both hold"):
        load_encoder(tiny.folder)
