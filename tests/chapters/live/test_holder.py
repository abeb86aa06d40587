"""The witness's chart is a formula in the browser. Hold it against the real layer."""

import mpmath as mp
import numpy as np
import pytest

from mfstudies import precise
from mfstudies.witnesses import holder_witness

pytestmark = pytest.mark.slow

CONTROLS = ("kappa", "place", "rarity")


def test_each_control_gives_the_numbers_of_the_real_layer(live):
    chart = live("04-holder", "holder-witness-live")
    assert_agrees(chart.set(kappa=1.6, place=0.65, rarity=21))
    for key, ends in (("End", [3, 0.95, 40]), ("Home", [0.25, 0.05, 2])):
        for name, end in zip(CONTROLS, ends, strict=True):
            chart.root.locator(f'input[name="{name}"]').press(key)
            assert chart.value(name) == end
            assert_agrees(chart)


def assert_agrees(chart):
    kappa, place, rarity = map(chart.value, CONTROLS)
    previous, pair = (holder_witness(kappa, n * np.log(10), t=place) for n in (rarity - 1, rarity))
    (in0, out0), (w_in, w_out) = previous.distances(), pair.distances()
    slope = float(mp.log(w_out / out0) / mp.log(w_in / in0))
    start, end = (precise.push(pair.layer, mu).points[0] for mu in (pair.mu0, pair.mu))
    cloud = pair.mu.to_cloud()
    shares = cloud.weights * np.exp(-kappa * cloud.points[0, 0] * cloud.points[:, 0])

    dot = chart.marks("symbol").dropna(subset="slope").squeeze()
    expected = {
        "input": w_in,
        "output": w_out,
        "slope": slope,
        "weight": shares[1] / shares.sum(),
        "start": start / pair.mu.points[1],
        "shift": (end - start) / pair.mu.points[1],
    }
    for name, value in expected.items():
        assert dot[name] == pytest.approx(float(value), rel=1e-9, abs=0), name
    assert f"slope {slope:.2f}" in chart.text()
    atoms = chart.marks("symbol").dropna(subset="atom").set_index("atom")
    assert atoms.across.to_dict() == {"query": -place, "bulk": 0, "key": 1}


def test_the_shares_of_attention_add_up_when_the_query_is_near_the_bulk(live):
    chart = live("04-holder", "holder-witness-live")
    assert "to itself" not in chart.text()
    chart.root.locator('input[name="place"]').press("Home")
    labels = [text for text in chart.marks("text").mark_text if "%" in text]
    assert any("to itself" in text for text in labels)
    assert sum(int(text.split("%")[0]) for text in labels) == pytest.approx(100, abs=1)
