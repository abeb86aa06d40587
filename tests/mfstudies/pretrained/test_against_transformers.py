"""Token ids and hidden states against those of transformers, which make_references.py stored."""

import json
import os

import numpy as np
import pytest

from mfstudies.pretrained import DownloadError, load_decoder, load_encoder

from .reference_cases import IDS, NETWORKS, PUBLISHED, REFERENCES, TEXT, TOKENIZERS, build, sample

THEIRS = json.loads(REFERENCES.read_text())


def loader(family):
    return load_decoder if family in ("gpt2", "llama", "decoder") else load_encoder


def assert_ids(model, name):
    theirs = THEIRS[f"ids: {name}"]
    assert model._tokenizer.passages(TEXT, len(theirs)).tolist() == [theirs]
    assert len(model._tokenizer.passages(TEXT, len(theirs) + 1)) == 0


def assert_states(model, name, ids):
    ours = sample(list(model.hidden_states(ids))).ravel()
    np.testing.assert_allclose(ours, THEIRS[f"states: {name}"], rtol=1e-4, atol=2e-4)


@pytest.mark.parametrize("name", TOKENIZERS)
def test_token_ids(tmp_path, name):
    family, files = TOKENIZERS[name]
    assert_ids(loader(family)(build(tmp_path, family, files=files)), name)


@pytest.mark.parametrize("name", NETWORKS)
def test_hidden_states(tmp_path, name):
    family, settings = NETWORKS[name]
    assert_states(loader(family)(build(tmp_path, family, settings)), name, IDS)


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_model(name):
    try:
        model = loader(PUBLISHED[name])(name)
    except DownloadError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    assert f"{model.name}@{model.revision}" == name
    assert_ids(model, name)
    assert_states(model, name, np.resize(THEIRS[f"ids: {name}"], (1, 100)))
