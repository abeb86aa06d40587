"""The results' `plot` methods leave the caller's settings alone, and share an axis."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import mfcore as mf
from mfstudies.modulus import modulus
from mfstudies.tails import output_tail

LAW = mf.Gaussian(0, 0.5)


@pytest.fixture(autouse=True)
def default_style():
    """Other tests leave the book's style behind."""
    with plt.style.context("default"):
        yield


@pytest.fixture(scope="module")
def results():
    def of(model):
        options = {"sizes": [16, 64], "replicates": 4, "workers": 1}
        errors = [
            measure(model, LAW, **options) for measure in (mf.sampling_error, mf.context_error)
        ]
        return [*errors, output_tail(model, LAW, [0.1, 1e-4]), modulus(model, LAW, [5, 10])]

    return {"weak": of(mf.Attention(0.2, 1, 1)), "strong": of(mf.Attention(1, 1, 1))}


def test_no_setting_changes(results):
    with plt.rc_context({"font.family": "DejaVu Sans", "font.size": 8}):
        before = dict(plt.rcParams)
        for result in results["weak"]:
            ax = result.plot()
            assert ax.xaxis.label.get_fontsize() == 8
            plt.close(ax.figure)
        assert dict(plt.rcParams) == before


@pytest.mark.parametrize("layout", ["constrained", None])
def test_two_models_share_three_panels(results, layout):
    figure, axes = plt.subplots(1, 3, figsize=(7, 3), layout=layout)
    for name, (error, _, tail, apart) in results.items():
        for ax, result in zip(axes, (error, tail, apart), strict=True):
            result.plot(ax, label=name)
    figure.canvas.draw()
    assert min(ax.get_position().width for ax in axes) > 0.18
    for ax in axes:
        assert [line.get_label() for line in ax.lines].count("input") == 1
    for ax in axes[1:]:
        dashed = [line for line in ax.lines if line.is_dashed() and line.get_label()[0] == "_"]
        assert len({line.get_color() for line in dashed}) == 2
    (legend,) = figure.legends or [axes[1].get_legend()]
    names = [text.get_text() for text in legend.get_texts()]
    assert names[:2] == ["weak", "strong"] and len(names) == len(np.unique(names))
    plt.close(figure)
