"""Chapter 3's live figure shows the tail and the envelope that its controls ask for."""

import numpy as np
import pytest
from scipy.special import log_ndtr

import mfcore as mf

pytestmark = pytest.mark.slow


@pytest.fixture
def chart(live):
    return live("03-subgaussian", "subgaussian-live")


def curve(chart, look):
    """The last stage that is drawn of one curve, as far as the picture reaches."""
    lines = chart.marks("line").query("look == @look and digits <= 1e4")
    return lines[lines.depth == lines.depth.max()]


def envelope_digits(radius, strength, depth):
    model = mf.Transformer([mf.Attention(strength, 0.25, 1)] * depth)
    last = mf.guarantees(model, alpha=2, beta=1, delta=0.25).layers[-1]
    return (radius**2 * np.exp(-last.log_beta) - last.log_alpha) / np.log(10)


@pytest.mark.parametrize(("strength", "depth"), [(0.5, 1), (2.0, 3)])
def test_a_gaussian_follows_its_exact_law_under_the_proved_envelope(chart, strength, depth):
    chart.set(power=2.0, strength=strength, depth=depth)
    model = mf.Transformer([mf.Attention(strength, 0.25, 1)] * depth)
    deviation = np.sqrt(model.push(mf.Gaussian(0, 0.5)).cov[0, 0])
    tail, envelope = curve(chart, "your input"), curve(chart, "envelope").query("digits > 5")

    exact = -(np.log(2) + log_ndtr(-tail.radius / deviation)) / np.log(10)
    assert tail.digits.to_numpy() == pytest.approx(exact, rel=0.02)
    proved = envelope_digits(envelope.radius, strength, depth)
    assert envelope.digits.to_numpy() == pytest.approx(proved, rel=0.01)
    assert (tail.digits > envelope_digits(tail.radius, strength, depth)).all()
    assert "stays under the envelope" in chart.text()


def test_a_heavier_tail_breaks_through_and_then_has_no_output(chart):
    tail = curve(chart.set(power=1.5, depth=1), "your input")
    assert (tail.digits < envelope_digits(tail.radius, strength=1, depth=1)).any()
    assert "from 1.5 to 0.75" in chart.text()

    assert curve(chart.set(depth=4), "your input").depth.max() == 1
    assert "Layer 2 has no output" in chart.text()


def test_a_crossing_that_cannot_be_seen_is_said_to_be_off_the_chart(chart):
    for depth, in_view in (1, True), (3, False):
        tail = curve(chart.set(power=1.9, depth=depth), "your input")
        assert (tail.digits < envelope_digits(tail.radius, 1, depth)).any() == in_view
        assert ("off the chart" in chart.text()) != in_view
