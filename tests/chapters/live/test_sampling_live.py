"""Chapter 7's live figure, against softmax written out and the chapter's measured errors."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import chi

pytestmark = pytest.mark.slow


@pytest.fixture
def chart(live):
    return live("07-sampling-rates", "sampling-live")


def cloud(chart, series):
    dots = chart.marks("symbol")
    return dots.loc[dots["series"] == series, ["x", "y"]].to_numpy(float)


@pytest.mark.parametrize(("n", "strength"), [(16, 4.0), (128, 1.0)])
def test_the_sampled_output_is_attention_on_the_first_tokens(chart, n, strength):
    chart.set(N=n, strength=strength)
    exact = cloud(chart, "exact output")
    unit = chi.mean(2)  # the exact output is (1 + strength) x, divided by its mean length
    x = unit * exact[:n]
    expected = (x + softmax(strength * x @ x.T, axis=1) @ x) / ((1 + strength) * unit)
    np.testing.assert_allclose(cloud(chart, "output on N tokens"), expected, atol=0.01)
    assert np.linalg.norm(exact, axis=1).mean() == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize(("law", "strength"), [("Gaussian", 4.0), ("ball", 1.0)])
def test_the_rate_and_its_marker_follow_the_controls(chart, law, strength):
    chart.set(law=law, strength=strength, N=32)
    result = chart.names["plane"][law, strength]
    middle = (result.lower + result.upper) / 2
    np.testing.assert_allclose(chart.marks("line").query("series == 'output'")["y"], middle, 1e-6)
    assert cloud(chart, "output").tolist() == [[32, pytest.approx(middle[1])]]
    shown = chart.text().replace("−", "-").rpartition("output ")[2]
    assert float(shown) == pytest.approx(result.slope.slope, abs=0.006)


def test_only_the_gaussian_output_falls_short(chart):
    def reach(law):
        chart.set(law=law, strength=4.0, N=128)
        sampled, exact = (cloud(chart, name) for name in ("output on N tokens", "exact output"))
        return np.linalg.norm(sampled, axis=1).max() / np.linalg.norm(exact, axis=1).max()

    assert reach("Gaussian") < 0.6
    assert reach("ball") > 0.9
