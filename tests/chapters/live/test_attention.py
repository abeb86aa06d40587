"""Chapter 1's live figure computes its softmax in the browser, and must agree with mfcore."""

import numpy as np
import pytest

import mfcore as mf

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("angle", "distance", "strength"), [(20, 2.0, 1.0), (110, 2.5, 2.0), (45, 0.75, 0.0)]
)
def test_the_weights_the_mean_and_the_moved_cloud_are_those_of_the_layer(
    live, angle, distance, strength
):
    chart = live("01-attention", "attention-live")
    dots = chart.set(angle=angle, distance=distance, strength=strength).marks("symbol")
    cloud = chart.names["few"]
    layer = mf.Attention(strength * np.eye(2), np.eye(2), np.eye(2))
    query = distance * np.array([[np.cos(np.radians(angle)), np.sin(np.radians(angle))]])
    (mean,) = layer.heads(cloud, query)[0]

    weighted = dots.dropna(subset="weight")
    assert len(weighted) == len(cloud)
    assert weighted.weight.to_numpy() @ weighted[["x", "y"]].to_numpy() == pytest.approx(
        mean, abs=1e-6
    )
    answer = dots.dropna(subset="mx").iloc[0]
    assert [answer.mx, answer.my] == pytest.approx(mean, abs=1e-6)
    assert [answer.ox, answer.oy] == pytest.approx(layer(cloud, query)[0], abs=1e-6)
    moved = dots.dropna(subset="strength")[["x", "y"]].to_numpy()
    assert moved == pytest.approx(layer.push(cloud).points, abs=1e-6)
