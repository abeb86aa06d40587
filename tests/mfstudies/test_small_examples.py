import numpy as np
import pytest

import mfcore as mf
from mfstudies.examples import (
    density,
    histograms,
    outlines,
    pinwheel,
    point_rows,
    rotation,
    tail_through,
)

SYMMETRIC = [
    mf.Gaussian(0, 2),
    mf.GaussianMixture([0.5, 0.5], [-1, 1], [0.3, 0.3]),
    mf.UniformBall(1, 2),
    mf.ExpPower(1.5),
]


def test_a_rotation_is_anticlockwise():
    assert rotation(90) @ [2, 1] == pytest.approx([-1, 2])


def test_the_arms_of_a_pinwheel_are_turned_copies_of_the_top_one():
    law = pinwheel([0.1, 0.2, 0.3, 0.4])
    assert law.weights == pytest.approx([0.1, 0.2, 0.3, 0.4])
    assert law.means == pytest.approx(1.4 * np.array([[0, 1], [-1, 0], [0, -1], [1, 0]]))
    for arm, cov in enumerate(law.covs):
        long_axis = rotation(150 + 90 * arm) @ [1, 0]
        assert cov @ long_axis == pytest.approx(0.4 * long_axis)
        assert np.trace(cov) == pytest.approx(0.47)


def test_one_point_or_several_become_rows():
    assert point_rows("query", [1, 2]).to_dict("records") == [{"kind": "query", "x": 1, "y": 2}]
    table = point_rows("token", [[1, 2], [3, 4]], weight=[0.2, 0.8], depth=5)
    assert table.iloc[1].tolist() == ["token", 3, 4, 0.8, 5]


@pytest.mark.parametrize("shape", [(4, 1), (4, 3), (3,), (2, 2, 2)])
def test_points_outside_the_plane_are_refused(shape):
    with pytest.raises(ValueError, match="two dimensions"):
        point_rows("token", np.zeros(shape))


def test_outlines_are_so_many_deviations_out_and_a_disc_has_its_edge():
    law = pinwheel([0.5, 0.5])
    rings = outlines(law, [1, 3])
    assert list(rings) == [(0, 1), (0, 3), (1, 1), (1, 3)]
    offsets = rings[1, 3] - law.means[1]
    assert (offsets @ np.linalg.inv(law.covs[1]) * offsets).sum(axis=1) == pytest.approx(9)

    (edge,) = outlines(mf.UniformBall(2, 5), [1, 3]).values()
    assert np.linalg.norm(edge, axis=1) == pytest.approx(5)
    with pytest.raises(ValueError, match="no outlines"):
        outlines(mf.Empirical(edge), [1])


@pytest.mark.parametrize("law", [*SYMMETRIC, mf.GaussianMixture([0.2, 0.8], [-1, 3], [1, 0.5])])
def test_a_density_has_the_mass_and_the_moments_of_its_law(law):
    y, step = np.linspace(-12, 12, 24001, retstep=True)
    masses = step * density(law, y)
    found = [masses.sum(), masses @ y, masses @ (y - law.mean) ** 2]
    assert found == pytest.approx([1, law.mean[0], law.cov[0, 0]], abs=2e-3)


def test_histograms_hold_far_tokens_and_the_target_is_standard():
    far = mf.Empirical([7.9, -0.1], [0.25, 0.75])
    table = histograms([mf.Gaussian(3, 4)], [far], [mf.Empirical([0.1])])
    bars = table.query("series == 'in' and density > 0")
    width = 2 * 7.9 / 40
    assert bars["y"].tolist() == pytest.approx([-width / 2, 7.9 - width / 2])
    assert (width * bars["density"]).tolist() == pytest.approx([0.75, 0.25])
    y, target = table.query("series == 'target'")[["y", "density"]].to_numpy().T
    assert target == pytest.approx(np.exp(-(y**2) / 2) / np.sqrt(2 * np.pi))


@pytest.mark.parametrize("law", SYMMETRIC)
def test_the_tails_are_those_of_a_large_sample_before_and_after_the_layer(law):
    layer = mf.Attention(1, 1, 1)
    tokens = law.sample(10000, np.random.default_rng(0)).points
    points = {"in": tokens, "out": layer(law, tokens)}
    for row in tail_through(layer, law, [0.5, 1, 1.8]).itertuples():
        assert row.tail == pytest.approx(np.mean(abs(points[row.stage]) > row.radius), abs=0.02)


@pytest.mark.parametrize(
    ("score", "law", "message"),
    [
        (1, mf.Gaussian(1, 1), "symmetric about 0"),
        (-3, mf.UniformBall(1, 2), "positive weights"),
        (1, mf.Extremal(1, 1), "no density"),
        (1, mf.UniformBall(2), "one dimension"),
    ],
)
def test_a_tail_that_the_formula_would_get_wrong_is_refused(score, law, message):
    with pytest.raises(ValueError, match=message):
        tail_through(mf.Attention(score, 1, 1), law, np.linspace(0, 4, 41))
