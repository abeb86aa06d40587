"""The settings and files that a saved model may have. All others are refused.

The lists follow the source of transformers 5.27.1. Each is a string of names with spaces between
them, and a name may be a pattern, as in a shell.
"""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any, NamedTuple


class _Fixed(NamedTuple):
    """A setting that we compute for some values only."""

    allowed: tuple[Any, ...]
    otherwise: str  # what any other value would mean


_BERT = """hidden_size num_hidden_layers num_attention_heads intermediate_size hidden_act
    layer_norm_eps type_vocab_size directionality"""
#: For each family, the settings that we follow, and leftovers that transformers never reads.
_FAMILY = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "distilbert": "dim n_layers n_heads hidden_dim activation sinusoidal_pos_embds hidden_act",
    "gpt2": """n_embd n_layer n_head n_inner n_positions activation_function layer_norm_epsilon
        scale_attn_weights scale_attn_by_inverse_layer_idx reorder_and_upcast_attn
        n_ctx n_special n_vocab predict_special_tokens""",
    "llama": """hidden_size num_hidden_layers num_attention_heads num_key_value_heads head_dim
        intermediate_size hidden_act rms_norm_eps attention_bias mlp_bias rope_theta rope_scaling
        rope_parameters original_max_position_embeddings pretraining_tp is_llama_config
        max_sequence_length layer_norm_eps""",
}
#: Second names of a family's settings. In transformers they overrule the first.
_ALIASES = {
    "distilbert": {
        "hidden_size": "dim",
        "num_attention_heads": "n_heads",
        "num_hidden_layers": "n_layers",
    },
    "gpt2": {
        "hidden_size": "n_embd",
        "num_attention_heads": "n_head",
        "num_hidden_layers": "n_layer",
        "max_position_embeddings": "n_positions",
    },
}
#: Settings that every family has.
_SHARED = "model_type vocab_size max_position_embeddings tie_word_embeddings tokenizer_class"
#: Records, and settings of training, of a task head and of generation: no hidden state moves.
_INERT = """architectures *name_or_path _commit_hash *_version unsloth_* transformers.js_config
    dtype torch_dtype use_bfloat16 torchscript tf_legacy_loss _attn_implementation_autoset
    return_dict output_attentions output_hidden_states output_past use_cache chunk_size_feed_forward
    *dropout *dropout_prob *_pdrop initializer_range gradient_checkpointing tie_weights_ *_token_id
    eos_token_ids id2label label2id *num_labels problem_type finetuning_task task_specific_params
    summary_* pooler_* sbert_ce_default_activation_function sentence_transformers prefix
    max_length min_length do_sample early_stopping num_beams num_beam_groups temperature top_k top_p
    typical_p *_penalty *no_repeat_ngram_size bad_words_ids num_return_sequences output_scores
    return_dict_in_generate remove_invalid_values *suppress_tokens _from_model_config"""

#: The ways in which config.json says that a feature is not used.
_OFF: tuple[Any, ...] = (None, False, {}, [])
_FIXED = {
    "auto_map": _Fixed(_OFF, "it needs its own code, which is never run"),
    "add_cross_attention": _Fixed(_OFF, "it has cross-attention"),
    "cross_attention_hidden_size": _Fixed(_OFF, "it has cross-attention"),
    "is_encoder_decoder": _Fixed(_OFF, "it has cross-attention"),
    "tie_encoder_decoder": _Fixed(_OFF, "it has cross-attention"),
    "pruned_heads": _Fixed(_OFF, "it has pruned heads"),
    "quantization_config": _Fixed(_OFF, "it is quantised"),
    "sliding_window": _Fixed(_OFF, "it attends within a window"),
    "rope_interleaved": _Fixed(_OFF, "its rotary positions are interleaved"),
    "partial_rotary_factor": _Fixed((None, 1), "its rotary positions are partial"),
    "position_embedding_type": _Fixed((None, "absolute"), "it does not have absolute positions"),
    "attn_implementation": _Fixed(
        (None, "eager", "sdpa", "flash_attention_2"), "it has attention code of its own"
    ),
}
_FIXED_FOR_ENCODERS = _FIXED | {
    "is_causal": _Fixed(_OFF, "it has causal attention"),
    "is_decoder": _Fixed(_OFF, "it has causal attention"),
}
_FIXED_FOR_DECODERS = _FIXED | {
    "is_causal": _Fixed((True,), "its attention is not causal"),
    "is_decoder": _Fixed((None, False, True), "that is neither true nor false"),
}

#: What may stand inside "rope_scaling" or "rope_parameters".
_ROTARY = """rope_type type rope_theta factor low_freq_factor high_freq_factor
    original_max_position_embeddings partial_rotary_factor"""
#: The tokenizer's settings that we follow.
_TOKENIZER = """tokenizer_class auto_map do_lower_case strip_accents tokenize_chinese_chars legacy
    add_prefix_space added_tokens_decoder *_token *special_tokens"""
#: Those that have no effect on the ids of one whole, unpadded text.
_INERT_TOKENIZER = """*name_or_path *vocab_file merges_file *tokenizer_file special_tokens_map_file
    vocab_size backend is_local local_files_only from_slow use_fast processor_class
    model_input_names init_inputs
    *max_len *max_length stride truncation truncation_* padding padding_side pad_to_multiple_of
    pad_token_type_id do_basic_tokenize never_split errors trim_offsets sp_model_kwargs
    clean_up_tokenization_spaces chat_template use_default_system_prompt response_*"""

#: The kinds of file that can hold settings or weights.
_WATCHED = "*config*.json *.safetensors *adapter*.bin"
#: Those of them that we know.
_FILES = """config.json tokenizer_config.json model.safetensors model[-.]*.safetensors
    consolidated*.safetensors generation_config*.json data_config.json sentence_*_config.json
    config_sentence_transformers.json"""


def _matches(name: str, patterns: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())


def _refuse_unknown(names: Iterable[str], patterns: str, holder: str) -> None:
    unknown = sorted(name for name in names if not _matches(name, patterns))
    if unknown:
        raise ValueError(
            f"{holder} {', '.join(unknown)}, which we do not know, and which may change what the "
            "model computes. If you are sure that it does not, remove it from a copy of the model"
        )


def check_config(config: dict[str, Any], *, decoder: bool) -> None:
    """Refuse a config.json, of a supported family, that we might not follow."""
    fixed = _FIXED_FOR_DECODERS if decoder else _FIXED_FOR_ENCODERS
    for key, setting in fixed.items():
        if key in config and config[key] not in setting.allowed:
            raise ValueError(f"it is not supported: {setting.otherwise} (config.json sets {key})")

    family = config["model_type"]
    aliases = _ALIASES.get(family, {})
    for alias, key in aliases.items():
        if alias in config and config[alias] != config.get(key):
            raise ValueError(f"config.json gives {alias} and {key}, its other name, two values")

    known = " ".join([_FAMILY[family], _SHARED, _INERT, *fixed, *aliases])
    _refuse_unknown(config, known, "config.json sets")


def check_rotary(settings: dict[str, Any]) -> None:
    """Refuse rotary settings that we might not follow."""
    _refuse_unknown(settings, _ROTARY, "the rotary settings in config.json have")


def check_tokenizer(settings: dict[str, Any]) -> None:
    """Refuse tokenizer settings that we might not follow."""
    _refuse_unknown(settings, f"{_TOKENIZER} {_INERT_TOKENIZER}", "its tokenizer's settings have")


def check_files(names: Iterable[str]) -> None:
    """Refuse files, beside a model's own, that might replace its settings or its weights."""
    visible = [name for name in names if not name.startswith(".")]
    watched = sorted(name for name in visible if _matches(name, _WATCHED))
    adapters = [name for name in watched if name.startswith("adapter_")]
    if adapters:
        raise ValueError(
            f"it has an adapter, such as LoRA ({', '.join(adapters)}), which is not read. Merge it "
            "into the weights: peft_model.merge_and_unload().save_pretrained(new_folder)"
        )
    _refuse_unknown(watched, _FILES, "its files include")
