"""The quick chapters at awkward settings, and with the mathematics broken. Nothing is drawn."""

from pathlib import Path

import pytest

import mfcore as mf
from bookbuild import chapter
from bookbuild.errors import ChecksFailed
from bookbuild.notebook import display, live, screen
from bookbuild.run.spec import Spec, code_cells

pytestmark = pytest.mark.slow

CHAPTERS = Path(__file__).parents[2] / "chapters"


@pytest.fixture
def run(monkeypatch):
    """Runs a chapter in the quick profile, and returns its variables. A failed check raises."""
    monkeypatch.delenv(chapter.OUTPUT_VARIABLE, raising=False)
    monkeypatch.setattr(display, "show", lambda *_: None)
    monkeypatch.setattr(screen, "_png", lambda *_: b"")
    monkeypatch.setattr(live, "library", lambda: "")

    def run(name, **parameters):
        names = {"_ih": [""], "__name__": "__main__"}
        for cell in code_cells(Spec.read(CHAPTERS / f"{name}.ipynb").notebook):
            names["_ih"].append(cell.source)
            exec(cell.source, names)
            if "parameters" in cell.metadata.get("tags", []):
                names.update(parameters, profile="quick")
        return names

    return run


def test_one_sample_size_gives_errors_and_no_slope(run):
    summary = run("01-attention", sizes=[1000], strength=1.0, tokens=50)["summary"]
    assert (summary["Error at $N=1000$"] > 0).all()
    assert "Slope" not in summary


def test_a_gaussian_that_tilts_the_wrong_way_fails_a_check(run, monkeypatch):
    right = mf.Gaussian.tilted_mean
    monkeypatch.setattr(mf.Gaussian, "tilted_mean", lambda law, t: -right(law, t))
    with pytest.raises(ChecksFailed, match="the Gaussian's is beta t / 2"):
        run("02-linear-growth")


def test_a_loose_envelope_is_reported_with_its_excess(run):
    names = run("03-subgaussian", strength=0.6, gain=0.07, leak=1.0, alpha=100.0, delta=0.1)
    assert names["excess"] == pytest.approx(332446 / 5.15, rel=0.01)


def test_a_transposed_score_matrix_fails_a_check(run, monkeypatch):
    """Only a square one, since the shapes alone catch the others."""
    right = mf.Attention.heads

    def transposed(layer, mu, x):
        A = layer.A.mT if layer.context_dim == layer.input_dim else layer.A
        return right(mf.Attention(A, layer.V, layer.W), mu, x)

    monkeypatch.setattr(mf.Attention, "heads", transposed)
    with pytest.raises(ChecksFailed, match="with the query on the left"):
        run("08-cross-regularity")
