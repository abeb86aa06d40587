"""Turn a folder's tokenizer files into the one description that transformers would run.

A description is in the format of tokenizer.json. But transformers does not simply obey that file:
see :mod:`.tokenizer_classes`.
"""

from pathlib import Path

from .known import check_tokenizer
from .layout import ADDED_TOKENS, CONFIG, SPECIAL_TOKENS, TOKENIZER_SETTINGS, Json, read_json
from .tokenizer_classes import REBUILD, WORD_PIECE_CLASSES, spelling, token_for, vocabulary

#: The roles that the settings can give to a token, as in "cls_token".
_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
#: The class of each family's tokenizer, if no file names one.
_USUAL_CLASS = {
    "bert": "BertTokenizer",
    "distilbert": "DistilBertTokenizer",
    "roberta": "RobertaTokenizer",
    "xlm-roberta": "XLMRobertaTokenizer",
    "gpt2": "GPT2Tokenizer",
    "llama": "TokenizersBackend",
}
#: We encode a whole text and cut it ourselves, and never decode.
_SWITCHED_OFF = {"truncation": None, "padding": None, "decoder": None}


def describe(folder: Path) -> Json:
    """The description; raises ValueError where the ids might differ from those of transformers."""
    settings = _read_settings(folder)
    class_name = _class_name(settings, read_json(folder / CONFIG))
    check_tokenizer(settings)
    saved = _read_saved(folder, class_name)
    try:
        rebuilt = saved | REBUILD[class_name](saved, settings)
        added = _added_tokens(folder, rebuilt, settings)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"its tokenizer files cannot be used as a {class_name}: {type(error).__name__} {error}"
        ) from error
    return rebuilt | _SWITCHED_OFF | {"added_tokens": added}


def _read_optional(path: Path) -> Json:
    return read_json(path) if path.is_file() else {}


def _read_settings(folder: Path) -> Json:
    settings = _read_optional(folder / TOKENIZER_SETTINGS)
    if "added_tokens_decoder" not in settings:  # the mark of a newer file, which stands alone
        settings |= _read_optional(folder / SPECIAL_TOKENS)
    if settings.get("auto_map"):
        raise ValueError(
            f"its tokenizer needs its own code, which is never run ({TOKENIZER_SETTINGS})"
        )
    return settings


def _class_name(settings: Json, config: Json) -> str:
    """The class that transformers would use, which must be one that we can rebuild."""
    named = settings.get("tokenizer_class") or config.get("tokenizer_class")
    name = str(named or _USUAL_CLASS[config["model_type"]]).removesuffix("Fast")
    if name not in REBUILD:
        raise ValueError(f"its tokenizer, {name}, is not supported, only {', '.join(REBUILD)}")
    return name


def _read_saved(folder: Path, class_name: str) -> Json:
    """The contents of tokenizer.json, or as much of them as vocab.txt gives."""
    if (folder / "tokenizer.json").is_file():
        saved = read_json(folder / "tokenizer.json")
        if not isinstance(saved.get("model"), dict) or not saved["model"].get("vocab"):
            raise ValueError("tokenizer.json cannot be used: it has no vocabulary")
        return saved

    if not (folder / "vocab.txt").is_file():
        raise ValueError(
            "it has neither tokenizer.json nor vocab.txt; "
            "save the tokenizer beside the weights with tokenizer.save_pretrained(folder)"
        )
    if class_name not in WORD_PIECE_CLASSES:
        raise ValueError(f"its tokenizer, {class_name}, cannot be rebuilt without tokenizer.json")
    try:
        text = (folder / "vocab.txt").read_bytes().decode("utf-8")
    except UnicodeDecodeError as error:
        raise ValueError("vocab.txt is not UTF-8 text") from error
    # Not splitlines(), since a piece may be one of Unicode's other line separators.
    lines = text.removesuffix("\n").split("\n")
    pieces = {line.rstrip(): index for index, line in enumerate(lines)}
    return {"version": "1.0", "model": {"type": "WordPiece", "vocab": pieces}}


def _added_tokens(folder: Path, description: Json, settings: Json) -> list[Json]:
    """Tokens that are matched whole, from whichever of three files lists them."""
    in_description = {token["id"]: token for token in description.get("added_tokens", [])}
    if "added_tokens_decoder" in settings:
        listed = {int(index): token for index, token in settings["added_tokens_decoder"].items()}
    else:
        id_of_content = _read_optional(folder / ADDED_TOKENS)
        listed = {index: {"content": content} for content, index in id_of_content.items()}
        listed |= in_description

    special = _special_tokens(settings)
    pieces = vocabulary({"model": description["model"]})
    added = []
    for index, token in sorted((in_description | listed).items()):
        content = token["content"]
        if index not in listed and not token.get("special"):
            raise ValueError(
                f"tokenizer.json adds the token {content!r}, and {TOKENIZER_SETTINGS} does not"
            )
        if content not in pieces:
            pieces[content] = len(pieces)  # a new token takes the next free id
        if index != pieces[content]:
            raise ValueError(
                f"the added token {content!r} is listed with id {index}, "
                f"but its place in the vocabulary is {pieces[content]}"
            )
        is_special = bool(token.get("special")) or content in special
        added.append(
            {
                "id": index,
                "content": content,
                "single_word": token.get("single_word", False),
                "lstrip": token.get("lstrip", False),
                "rstrip": token.get("rstrip", False),
                "special": is_special,
                "normalized": token.get("normalized", not is_special),
            }
        )
    return added


def _special_tokens(settings: Json) -> set[str]:
    """The tokens that the settings mark as special, by giving them a role or by listing them."""
    special = {token_for(settings, role, "") for role in _ROLES}
    for key in ("additional_special_tokens", "extra_special_tokens"):
        special |= {spelling(token) for token in settings.get(key) or []}
    return special
