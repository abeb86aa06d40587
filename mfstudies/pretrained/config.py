"""Read single settings from a model's config.json, and refuse values that make no sense."""

import math

from .activations import ACTIVATIONS
from .known import check_config
from .layout import Json

_ENCODERS = ("bert", "distilbert", "roberta", "xlm-roberta")
_DECODERS = ("gpt2", "llama")


def size(config: Json, key: str, default: int | None = None) -> int:
    """A setting that is a positive integer."""
    value = config.get(key)
    if value is None:
        value = default
    if not isinstance(value, int) or value < 1:
        raise ValueError(f"config.json must give {key} as a positive integer, got {value!r}")
    return value


def positive(config: Json, key: str, default: float | None = None) -> float:
    """A setting that is a positive number."""
    value = config.get(key, default)
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ValueError(f"config.json must give {key} as a positive number, got {value!r}")
    return float(value)


def activation(config: Json, key: str, default: str) -> str:
    """A setting that names an activation which we implement."""
    name = str(config.get(key, default))
    if name not in ACTIVATIONS:
        raise ValueError(f"its activation {name!r} is not supported, only {', '.join(ACTIVATIONS)}")
    return name


def head_width(dim: int, heads: int) -> int:
    """The width of one head, where the heads share out the model's width."""
    if dim % heads != 0:
        raise ValueError(f"config.json gives {heads} heads, which do not divide the width {dim}")
    return dim // heads


def family(config: Json, *, decoder: bool) -> str:
    """The model type, unless some setting changes the forward pass in a way that we do not."""
    name = config.get("model_type")
    supported = _DECODERS if decoder else _ENCODERS
    if name in supported:
        check_config(config, decoder=decoder)
        return str(name)

    if name in _ENCODERS:
        advice = "; it is an encoder, for chapter 12 and load_encoder"
    elif name in _DECODERS:
        advice = "; it is a decoder, for chapter 15 and load_decoder"
    elif decoder:
        advice = ""
    else:
        advice = "; give other models' tokens and weights as arrays"
    raise ValueError(
        f"its architecture (model_type {name!r}) is not supported here, "
        f"only {', '.join(supported)}{advice}"
    )
