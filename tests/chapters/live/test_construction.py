"""Chapter 16's live figure shows what the built model does to the chosen prior."""

import re

import numpy as np
import pytest
from scipy import stats

import mfcore as mf
from mfstudies.approximation import assemble

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("prior", "n"), [("left", 16), ("right", 16), ("narrow", 1)])
def test_each_control_moves_the_curves_the_marker_and_the_error(live, prior, n):
    chart = live("16-construction", "construction-live").set(prior=prior, n=n)
    law = (chart.names["shown"] | chart.names["live_only"])[prior]
    model = assemble(chart.names["plan"].first(n))
    given = stats.norm(law.mean[0], np.sqrt(law.cov[0, 0]))
    output = model.push(mf.Empirical(given.ppf((np.arange(512) + 0.5) / 512)))
    grid = np.linspace(-3, 3, 1201)
    masses = given.pdf(grid) * stats.norm.pdf(1, grid**2, 0.5)
    posterior = mf.Empirical(grid, masses / masses.sum())

    lines = chart.marks("line")
    for series, cloud in {"output": output, "posterior": posterior}.items():
        drawn = lines[lines.series == series]
        blurred = cloud.weights @ stats.norm.pdf(drawn.x.to_numpy(float), cloud.points, 0.08)
        assert len(drawn) == 121
        assert drawn.y.to_numpy(float) == pytest.approx(blurred, abs=0.006)
    (printed,) = re.findall(r"its posterior: (\d\.\d+)", chart.text())
    assert float(printed) == pytest.approx(mf.w1(output, posterior), abs=0.002)

    errors, dots = chart.names["errors"][n], chart.marks("symbol")
    assert sorted(dots.y) == pytest.approx([errors.mean(), errors.max()], abs=1e-4)
