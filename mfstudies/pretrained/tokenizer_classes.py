"""What each tokenizer class of transformers makes of a saved tokenizer.

For a named class, such as BertTokenizer, transformers keeps the vocabulary of tokenizer.json and
rebuilds the other steps from tokenizer_config.json. We do the same. Each function in ``REBUILD``
takes the contents of those two files, and returns the entries of the first that the class replaces.
"""

from collections.abc import Callable

from .layout import TOKENIZER_SETTINGS, Json

#: A byte-pair model with every option off.
_PLAIN_BPE = {
    "type": "BPE",
    "dropout": None,
    "unk_token": None,
    "continuing_subword_prefix": None,
    "end_of_word_suffix": None,
    "fuse_unk": False,
    "byte_fallback": False,
    "ignore_merges": False,
}
# The classes fix these two, whatever the files say.
_BERT_LONGEST_WORD = 100
_XLM_ROBERTA_UNKNOWN_ID = 3


def vocabulary(description: Json) -> dict[str, int]:
    """The id of each piece, added tokens included."""
    pieces = description["model"]["vocab"]
    if isinstance(pieces, list):  # a Unigram model lists its pieces, each with a score
        pieces = {piece: index for index, (piece, _score) in enumerate(pieces)}
    added = {token["content"]: token["id"] for token in description.get("added_tokens", [])}
    return pieces | added


def spelling(token: str | Json) -> str:
    """A token's text. The settings give a token either as that or as an object with flags."""
    return token["content"] if isinstance(token, dict) else token


def token_for(settings: Json, role: str, default: str) -> str:
    """The token that has a role, such as "cls" or "unk"."""
    return spelling(settings.get(f"{role}_token") or default)


def _bert(saved: Json, settings: Json) -> Json:
    pieces = _saved_model(saved, "WordPiece")["vocab"]
    unknown = token_for(settings, "unk", "[UNK]")
    opening = token_for(settings, "cls", "[CLS]")
    closing = token_for(settings, "sep", "[SEP]")
    ordinary = pieces.keys() - {unknown, opening, closing}
    if "do_lower_case" not in settings and any(map(_has_capitals, ordinary)):
        raise ValueError(
            "its vocabulary has capitals, which transformers would never use: "
            f'set "do_lower_case" to false or true in {TOKENIZER_SETTINGS}'
        )
    _ids_of(saved, [opening, closing, unknown])  # raises if one is missing
    return {
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "lowercase": settings.get("do_lower_case", True),
            "strip_accents": settings.get("strip_accents"),
            "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "vocab": pieces,
            "unk_token": unknown,
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": _BERT_LONGEST_WORD,
        },
        "post_processor": _enclosing(saved, opening, closing),
    }


def _gpt2(saved: Json, settings: Json) -> Json:
    return {
        "normalizer": None,
        "pre_tokenizer": {
            "type": "ByteLevel",
            "add_prefix_space": bool(settings.get("add_prefix_space")),
            "trim_offsets": True,
            "use_regex": True,
        },
        "model": _byte_pairs(saved),
    }


def _roberta(saved: Json, settings: Json) -> Json:
    opening = token_for(settings, "cls", "<s>")
    closing = token_for(settings, "sep", "</s>")
    return _gpt2(saved, settings) | {"post_processor": _enclosing(saved, opening, closing)}


def _xlm_roberta(saved: Json, settings: Json) -> Json:
    normalizers = _steps(saved.get("normalizer"), "normalizers")
    character_maps = [step for step in normalizers if step["type"] == "Precompiled"]
    prepend = "always" if settings.get("add_prefix_space", True) else "never"
    opening = token_for(settings, "bos", "<s>")
    closing = token_for(settings, "eos", "</s>")
    return {
        "normalizer": character_maps[0] if character_maps else None,
        "pre_tokenizer": {
            "type": "Sequence",
            "pretokenizers": [{"type": "WhitespaceSplit"}, _metaspace(prepend, split=True)],
        },
        "model": {
            "type": "Unigram",
            "vocab": _saved_model(saved, "Unigram")["vocab"],
            "unk_id": _XLM_ROBERTA_UNKNOWN_ID,
            "byte_fallback": False,
        },
        "post_processor": _enclosing(saved, opening, closing),
    }


def _llama(saved: Json, settings: Json) -> Json:
    pre_tokenizers = _steps(saved.get("pre_tokenizer"), "pretokenizers")
    if any(step["type"] == "ByteLevel" for step in pre_tokenizers):
        return _as_saved(saved, settings)

    if settings.get("add_prefix_space") is False:
        prepend = "never"
    elif settings.get("legacy"):
        prepend = "always"
    else:
        prepend = "first"
    return {
        "normalizer": None,
        "pre_tokenizer": _metaspace(prepend, split=False),
        "model": _byte_pairs(saved) | {"fuse_unk": True, "byte_fallback": True},
    }


def _as_saved(saved: Json, settings: Json) -> Json:
    """The generic classes obey tokenizer.json, and replace nothing."""
    return {}


REBUILD: dict[str, Callable[[Json, Json], Json]] = {
    "BertTokenizer": _bert,
    "DistilBertTokenizer": _bert,
    "RobertaTokenizer": _roberta,
    "XLMRobertaTokenizer": _xlm_roberta,
    "GPT2Tokenizer": _gpt2,
    "LlamaTokenizer": _llama,
    "PreTrainedTokenizer": _as_saved,
    "TokenizersBackend": _as_saved,
}
#: The classes that need no more than a vocab.txt.
WORD_PIECE_CLASSES = ("BertTokenizer", "DistilBertTokenizer")


def _has_capitals(piece: str) -> bool:
    return piece.isascii() and piece.isalpha() and not piece.islower()


def _ids_of(saved: Json, tokens: list[str]) -> list[int]:
    ids = vocabulary(saved)
    missing = [token for token in tokens if token not in ids]
    if missing:
        raise ValueError(f"its vocabulary lacks {', '.join(missing)}")
    return [ids[token] for token in tokens]


def _enclosing(saved: Json, opening: str, closing: str) -> Json:
    """The step that puts a passage between two markers."""
    opening_id, closing_id = _ids_of(saved, [opening, closing])
    return {"type": "BertProcessing", "cls": [opening, opening_id], "sep": [closing, closing_id]}


def _saved_model(saved: Json, kind: str) -> Json:
    """The saved model, which must be of this kind."""
    found = _kind_of(saved["model"])
    if found != kind:
        raise ValueError(
            f"tokenizer.json holds a {found} vocabulary, but its tokenizer class needs {kind}; "
            'to obey the file, set "tokenizer_class": "PreTrainedTokenizerFast" '
            f"in {TOKENIZER_SETTINGS}"
        )
    return saved["model"]


def _kind_of(model: Json) -> str:
    """Old files do not name their kind of model, but their contents show it."""
    if model.get("type"):
        return model["type"]
    if "merges" in model:
        return "BPE"
    if isinstance(model["vocab"], list):
        return "Unigram"
    return "WordPiece"


def _byte_pairs(saved: Json) -> Json:
    model = _saved_model(saved, "BPE")
    return _PLAIN_BPE | {"vocab": model["vocab"], "merges": model["merges"]}


def _steps(stage: Json | None, key: str) -> list[Json]:
    """The steps of a stage, which is absent, or one step, or a sequence with them under ``key``."""
    if stage is None:
        return []
    return stage.get(key, [stage])


def _metaspace(prepend: str, *, split: bool) -> Json:
    """The step that writes spaces as "▁". ``prepend`` says when a text gains one at its start."""
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": prepend, "split": split}
