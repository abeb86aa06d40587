"""Chapter 10's live figure shows what the trained models do to the tokens that it shows."""

import re

import numpy as np
import pytest

import mfcore as mf

pytestmark = pytest.mark.slow


def cloud(chart, series):
    dots = chart.marks("symbol")
    return dots[dots.series == series][["x1", "x2"]].to_numpy(float)


@pytest.mark.parametrize(("angle", "N"), [(45, 128), (135, 128), (135, 32)])
def test_each_control_moves_the_tokens_the_outputs_and_the_errors(live, angle, N):
    chart = live("10-approximation", "approximation-live")
    chart.set(angle=angle, N=N)
    names, theta = chart.names, [0, 0.5, 1, 0, angle / 180]
    given = mf.Empirical(names["bayes"].pair(theta, names["draws"][:N])[0])
    wanted = mf.Empirical(names["bayes"].pair(theta, names["even"][:N])[1])
    in_both_panels = np.tile(given.points, (2, 1))
    assert cloud(chart, "prior") == pytest.approx(in_both_panels, abs=0.006)

    printed = re.search(r"transformer (\d\.\d\d), no attention (\d\.\d\d)", chart.text()).groups()
    for (name, model), error in zip(names["rivals"].items(), printed, strict=True):
        output = model.push(given)
        assert cloud(chart, name) == pytest.approx(output.points, abs=0.006)
        assert float(error) == pytest.approx(mf.w1(output, wanted), abs=0.006)


@pytest.mark.parametrize("angle", [0, 135])
def test_the_ellipses_are_those_of_bayes_rule(live, angle):
    chart = live("10-approximation", "approximation-live").set(angle=angle)
    along = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    prior = np.linalg.inv(0.5**2 * np.eye(2) + (1.5**2 - 0.5**2) * np.outer(along, along))
    precision = prior + np.diag([1 / 0.7**2, 0])
    mean = np.linalg.solve(precision, prior @ [-1, 0] + [1 / 0.7**2, 0])

    lines = chart.marks("line")
    offsets = lines[["x1", "x2"]].to_numpy(float) - mean
    deviations = np.sqrt(np.sum(offsets @ precision * offsets, axis=1))
    assert set(lines.ring) == {0, 1}
    assert deviations == pytest.approx(lines.ring + 1, abs=0.03)


def test_the_legend_shows_dashes_for_the_ellipses(live):
    chart = live("10-approximation", "approximation-live")
    entry = chart.root.locator(".role-legend").filter(has_text="true posterior")
    assert entry.locator(".role-legend-symbol path").get_attribute("stroke-dasharray") == "5,3"
