"""`mass_beyond` against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

import mfcore as mf
from mfstudies.tails import mass_beyond

GRID = np.linspace(-20, 20, 41)


@pytest.mark.parametrize("slope", [2, -2])
def test_an_affine_image_of_a_gaussian_keeps_its_digits_far_out(slope):
    radii = np.array([0, 1, 5, 25])
    image = stats.norm(slope * 0.5 + 1, 3)
    found = mass_beyond(mf.Gaussian(0.5, 1.5**2), GRID, slope * GRID + 1, radii)
    assert found == pytest.approx(image.sf(radii) + image.cdf(-radii), rel=1e-10, abs=0)


def test_a_map_that_turns_back_has_its_tail_in_the_middle():
    tent = np.maximum(2 - abs(GRID), 0)
    found = mass_beyond(mf.UniformBall(1, 4), GRID, tent, [0.5, 1.5, 2])
    assert found == pytest.approx([3 / 8, 1 / 8, np.nan], nan_ok=True)


def test_atoms_are_counted_in_a_cloud_and_in_a_mixture():
    cloud = mf.Empirical([-3, 0.5, 1.5, 2.5])
    assert mass_beyond(cloud, GRID, GRID, [1, 2.7]) == pytest.approx([0.75, 0.25])
    mixture = mf.GaussianMixture([0.25, 0.75], means=[3, 0], covs=[0, 1])
    expected = [0.25 + 1.5 * stats.norm.sf(2), 1.5 * stats.norm.sf(4)]
    assert mass_beyond(mixture, GRID, GRID, [2, 4]) == pytest.approx(expected)


def test_it_refuses_a_law_in_the_plane_and_a_grid_out_of_order():
    with pytest.raises(ValueError, match="on the line"):
        mass_beyond(mf.UniformBall(2), GRID, GRID, [1])
    with pytest.raises(ValueError, match="increasing"):
        mass_beyond(mf.UniformBall(1), GRID[::-1], GRID, [1])
