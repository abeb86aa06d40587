import numpy as np
import pytest

from .tiny import VOCABULARY, TinyModel


@pytest.fixture
def tiny(tmp_path):
    return TinyModel(tmp_path / "tiny")


@pytest.fixture
def ids():
    """Three passages, without the ids 0 and 1, which the tiny models use for padding."""
    return np.random.default_rng(1).integers(2, len(VOCABULARY), size=(3, 7))
