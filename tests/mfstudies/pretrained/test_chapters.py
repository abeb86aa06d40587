"""Chapters 12 and 15 on a reader's own files."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import spearmanr

from bookbuild.errors import ChapterSkipped
from bookbuild.notebook import display
from bookbuild.run.spec import Spec, code_cells
from mfstudies.pretrained import DownloadError, loading, sinks

from .reference_cases import PUBLISHED

pytestmark = pytest.mark.slow

CHAPTERS = Path(__file__).parents[3] / "chapters"
RNG = np.random.default_rng(0)
TOKENS, A = RNG.normal(size=(128, 32, 4)), RNG.normal(size=(2, 4, 4))


@pytest.fixture
def opening(monkeypatch):
    """Runs a chapter up to the cell with `until`; returns its variables and all that it showed."""

    def run(chapter, until="book.figure(", edit=("", ""), **parameters):
        shown, names = [], {"_ih": []}
        monkeypatch.setattr(display, "show", lambda data, _: shown.append(str(data)))
        first, *rest = code_cells(Spec.read(CHAPTERS / f"{chapter}.ipynb").notebook)
        given = "".join(f"\n{name} = {value!r}" for name, value in parameters.items())
        for source in [first.source, f"# Parameters{given}", *(cell.source for cell in rest)]:
            source = source.replace(*edit)
            names["_ih"].append(source)
            exec(source, names)
            if until in source:
                return names, "\n".join(shown)

    return run


@pytest.fixture
def arrays(opening, tmp_path):
    def run(A, name="w.npz", until="book.figure(", **tokens):
        np.savez(tmp_path / "x.npz", **tokens)
        np.savez(tmp_path / name, A=A)
        files = {"tokens_file": str(tmp_path / "x.npz"), "weights_file": str(tmp_path / name)}
        return opening("12-trained-model", until, passage_length=32, **files)

    return run


def test_masked_padding_changes_no_number(arrays):
    plain, _ = arrays(A, tokens=TOKENS)
    mask = np.tile(np.arange(70) < 32, (128, 1))
    padded, _ = arrays(A, tokens=np.pad(TOKENS, [(0, 0), (0, 38), (0, 0)]), attention_mask=mask)
    assert padded["table"].equals(plain["table"])


def test_predictions_come_from_the_first_half_and_outcomes_from_the_second(arrays):
    rng = np.random.default_rng(1)
    heads, other = rng.normal(size=(6, 4, 4)) / 4, rng.normal(size=TOKENS[64:].shape)
    names, _ = arrays(heads, until="book.finish(", tokens=TOKENS)
    changed, _ = arrays(heads, until="needs = ", tokens=np.r_[TOKENS[:64], other])
    table = names["needs"]
    predictions = ["beta", "s", "s_bar", "tokens_independent"]
    np.testing.assert_allclose(changed["needs"][predictions], table[predictions], rtol=1e-4)
    assert not np.allclose(changed["table"].slope_independent, table.slope_independent, atol=1e-3)

    squares = np.sort(1 + (TOKENS[:64] ** 2).sum(axis=-1), axis=None)[::-1]
    beta = np.max(squares / np.log(2 * len(squares) / np.arange(1, len(squares) + 1)))
    np.testing.assert_allclose(table.kappa, np.linalg.norm(heads, 2, axis=(1, 2)) * beta, 1e-5)
    expected = spearmanr(table.s, table.slope_independent).statistic
    np.testing.assert_allclose(names["by_layer"].layer_correlation, expected)


def test_flat_scores_are_measured_only_when_the_file_confirms_its_vectors(arrays):
    with pytest.raises(ValueError, match="nearly flat"):
        arrays(A, tokens=TOKENS / 30)
    names, shown = arrays(A, "run_$A_$B.npz", tokens=TOKENS / 30, is_attention_input=True)
    np.testing.assert_allclose(names["table"].slope_independent, -0.5, atol=0.05)
    assert "`run_$A_$B.npz`" in names["setting"]()  # the file's name stays text in every caption
    assert names["setting"]() in shown


def test_unreadable_text_is_refused(opening, tiny, tmp_path):
    (tmp_path / "text.txt").write_text("ሰላም ዓለም the ዓለም", encoding="utf-8")
    files = {"model": str(tiny.save()), "text_file": str(tmp_path / "text.txt")}
    with pytest.raises(ValueError, match="75.0% of its tokens are unknown"):
        opening("12-trained-model", second_model="none", **files)


def test_a_model_with_flat_scores_has_no_sink(opening, tiny, tmp_path):
    tiny.llama(max_position_embeddings=128)
    tiny.tensors["model.embed_tokens.weight"] = RNG.normal(size=(300, 8))
    for name in tiny.tensors:
        tiny.tensors[name] *= "q_proj" not in name
    (tmp_path / "text.txt").write_text("".join(RNG.choice(list("abcdefghijklmn "), 900)))
    files = {"model": str(tiny.save()), "text_file": str(tmp_path / "text.txt")}
    names, _ = opening("15-attention-sinks", second_model="none", passage_length=128, **files)
    table = names["table"]
    assert len(table) == 8 and table.weight.between(1 / 128, 1 / 97).all()
    np.testing.assert_allclose(table.gap, 0, atol=1e-9)


@pytest.fixture
def letters(opening, tiny, tmp_path):
    """Runs chapter 15 on six passages of random letters. The seed sets the first two."""
    tiny.llama(max_position_embeddings=128)
    tiny.tensors["model.embed_tokens.weight"] = np.random.default_rng(0).normal(size=(300, 8))
    files = {"model": str(tiny.save()), "text_file": str(tmp_path / "text.txt")}
    small = {"second_model": "none", "passage_length": 128, "queries": 32}

    def run(seed, until="book.figure(", **edit):
        text = np.random.default_rng(0).choice(list("bdfgijklmn"), 800)
        np.random.default_rng(seed).shuffle(text[:250])
        (tmp_path / "text.txt").write_text("".join(text))
        return opening("15-attention-sinks", until, **edit, **small, **files)[0]

    return run


def test_a_heads_shifts_and_its_curve_are_those_of_the_definition(letters):
    names = letters(1, until="witness = ")
    (source,) = names["models"].values()
    ids, at, _ = next(names["trials"](source))
    trace = next(source.model.trace(ids))
    found = names["first_key"](trace, at)
    values = trace.values[0] / np.sqrt(trace.values[0].var(axis=0).sum())
    shifts, curves = [], []
    for n in range(97, 129):  # 32 queries are all of the last quarter
        weights = softmax(trace.keys[0, :n] @ trace.queries[0, n - 1].astype(float))
        eps, without = names["masses"][:, None], 1 - np.eye(n)
        masses = np.r_[np.ones((1, n)), without, np.where(without[0], (1 - eps) / (n - 1), eps)]
        outputs = masses * weights @ values[:n] / (masses @ weights)[:, None]
        first, *others = np.linalg.norm(outputs[1 : n + 1] - outputs[0], axis=1)
        shifts.append([first, max(others), np.median(others), np.mean(others)])
        curves.append(np.linalg.norm(outputs[n + 1 :] - outputs[1], axis=1))
    ours = [found[f"shift_{key}"][0] for key in ("first", "strongest", "typical", "average")]
    np.testing.assert_allclose(ours, np.mean(shifts, axis=0), rtol=1e-3)
    curve = names["shift_curves"](trace, at)[0][0]  # of the first key, in the first head
    np.testing.assert_allclose(curve, np.mean(curves, axis=0), rtol=1e-3)


def test_the_chapters_rules_are_the_librarys(letters):
    rules = letters(1, until="kept = ")["rules"]
    assert tuple(rules) == sinks.RULES
    order = np.random.default_rng(0).permutation(20)
    for size in (2, 7, 20):
        expected = sinks.kept_masses(20, size, np.random.default_rng(0))
        np.testing.assert_allclose([rule(order, size) for rule in rules.values()], expected)


def test_a_third_model_is_in_every_figure_of_sinks(letters):
    names = letters(1, until="every_head = ", edit=("wanted = ", "wanted = 3 * "))
    assert len(names["models"]) == 3
    for table, column in [("one_key", "series"), ("kept", "model"), ("witness", "model")]:
        assert set(names["models"]) <= set(names[table][column])
    (legend,) = names["fig"].legends
    assert len({swatch.get_facecolor() for swatch in legend.legend_handles}) == 3


@pytest.mark.parametrize("chapter", ["12-trained-model", "15-attention-sinks"])
def test_a_failed_download_skips_the_chapter_only_for_the_books_models(
    opening, monkeypatch, chapter
):
    def refuse(name, revision, vet):
        raise DownloadError(f"{name} could not be downloaded")

    monkeypatch.setattr(loading, "download", refuse)
    with pytest.raises(ChapterSkipped, match="could not be downloaded"):
        opening(chapter)
    with pytest.raises(DownloadError, match="owner/mine"):
        opening(chapter, model="owner/mine", second_model="none")


def test_the_opening_sets_the_first_token_against_the_mean_of_the_others(letters):
    names = letters(1)
    drawn = names["right"].lines[-1].get_xydata()
    np.testing.assert_allclose(drawn, names["table"][["shift_average", "shift_first"]])


def test_the_rules_are_compared_on_the_second_half_alone(letters):
    one, other = (letters(seed, until="comparison = ") for seed in (1, 2))
    assert one["comparison"].equals(other["comparison"])
    assert not np.allclose(one["table"].shift_first, other["table"].shift_first)


def test_the_chapters_pin_the_commits_that_were_compared_with_transformers():
    pins = []
    for chapter in ("12-trained-model", "15-attention-sinks"):
        defaults = Spec.read(CHAPTERS / f"{chapter}.ipynb").schema.defaults
        named = [pin.partition("@")[0] for pin in defaults["pins"]]
        assert named == [defaults["model"], defaults["second_model"]]
        pins += defaults["pins"]
    assert pins == list(PUBLISHED)
