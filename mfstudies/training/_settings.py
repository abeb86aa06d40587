"""The options of `train`, once they are checked."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `train` with these names, but for two.

    Attributes
    ----------
    dims : list of int
        Block i takes tokens of dimension ``dims[i]`` to dimension ``dims[i + 1]``.
    tokens : int
        The length to which every cloud of a step is thinned or padded.
    """

    dims: list[int]
    width: int
    hidden: int
    heads: int
    biases: bool
    tokens: int
    steps: int
    batch: int
    learning_rate: float
    power: float
    paired: bool
    rematch: int
    held_out: float
    rescale: bool
    shuffle: bool
    progress: bool | None
