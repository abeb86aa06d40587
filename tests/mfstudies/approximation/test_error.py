"""approximation_error against cases whose answer is known."""

import copy
import pickle

import numpy as np
import pytest
from scipy import stats

import mfcore as mf
from mfstudies.approximation import approximation_error, construct
from mfstudies.approximation.clouds import evenly

SHIFTS = [0.1, 0.7, 0.3]
LINE = [mf.Gaussian(m, 1) for m in SHIFTS]


def identity(dim):
    return mf.Attention(*np.zeros((3, dim, dim)))


def doubled(law):
    """The identity errs by the length of the law's mean."""
    return mf.Gaussian(2 * law.mean, law.cov)


@pytest.mark.parametrize("dim", [1, 2])
def test_the_floor_of_a_shift_is_its_length(dim):
    laws = [mf.Gaussian(m * np.eye(dim)[0], np.eye(dim)) for m in SHIFTS]
    found = approximation_error(identity(dim), laws, doubled, [64], 4, draws=2)
    assert (found.floors[:, 0] <= SHIFTS).all()
    assert found.floor + 0.01 > 0.7
    assert found.floor - found.floor_lower < (0.01 if dim == 1 else 0.08)
    assert found.floors[:, 1].argmax() == found.worst[0] == 1
    assert 0.55 < found.lower[0] <= found.upper[0] < 0.95


@pytest.mark.parametrize("seed", range(3))
def test_the_lower_bound_on_a_floor_of_zero_is_zero_for_many_noisy_laws(seed):
    """Each cloud holds four or five far points, so a single comparison is off by about 0.1."""
    laws = [mf.GaussianMixture([0.9956, 0.0044], [i / 20, 100], [1, 1]) for i in range(12)]
    found = approximation_error(identity(1), laws, lambda law: law, [1], 2, seed, tolerance=None)
    assert found.floor_lower == 0
    assert found.floor > 0.04


@pytest.mark.parametrize("side", ["law", "answer"])
def test_rare_far_mass_is_in_both_errors(side):
    near = mf.Gaussian(0, 1)
    far = mf.GaussianMixture([1 - 1e-6, 1e-6], [0, 1e7], [1, 1])  # 10 away from near
    law, answer = (far, near) if side == "law" else (near, far)
    found = approximation_error(identity(1), [law], lambda _: answer, [64])
    assert found.floor_lower <= 10 <= found.floor < 12
    assert found.upper[0] == pytest.approx(10, rel=0.15)


@pytest.mark.parametrize("offsets", [[0.0], [-1.0, 1.0]])
def test_a_built_model_whose_answers_have_atoms_is_measured(offsets):
    def atoms(law):
        return mf.Empirical(law.mean + offsets)

    model = construct(LINE, atoms, knots=20)
    found = approximation_error(model, LINE[:1], atoms, [1024], 4)
    z = stats.norm.ppf((np.arange(4096) + 0.5) / 4096)
    exact = mf.w1(model.push(mf.Empirical(SHIFTS[0] + z)), atoms(LINE[0]))
    assert found.floor_lower - 1e-9 <= exact <= found.floor + 1e-3
    assert found.floor - found.floor_lower < 0.005
    assert found.upper[-1] < 0.05


def test_one_token_errs_by_the_mean_distance_of_two_draws():
    found = approximation_error(identity(1), LINE[1:2], doubled, [1], 200, draws=256)
    row, exact = found.table().iloc[0], stats.foldnorm.mean(0.7 / 2**0.5, scale=2**0.5)
    assert row.lower_low < exact < row.upper_high
    assert row.upper_high - row.lower_low < 0.25


def test_the_lower_estimate_does_not_gain_from_many_laws():
    """Each law errs by 1 on average, but the worst of many noisy means is far above that."""
    laws = [mf.Empirical(np.roll([0, 0, 0, 4.0], k)) for k in range(4)]
    runs = [
        approximation_error(
            identity(1), laws, lambda _: mf.Empirical([0.0]), [1], 4, seed, tolerance=None
        )
        for seed in range(30)
    ]
    assert all(run.floor == run.floor_lower == 1 for run in runs)
    assert np.mean([run.lower for run in runs]) < 1 < 1.5 < np.mean([run.upper for run in runs])


@pytest.mark.parametrize("biases", [True, False], ids=["closed form", "quadrature"])
def test_the_floor_of_a_built_model_is_its_error_on_fine_quantiles(biases):
    def bumps(law):
        return mf.GaussianMixture([0.5, 0.5], law.mean + [-1, 1], [0.04, 0.04])

    model = construct(LINE, bumps, biases=biases, knots=24, stairs=16)
    law, z = mf.Gaussian(0.6, 1), stats.norm.ppf((np.arange(2048) + 0.5) / 2048)
    wanted = mf.Empirical(np.append(0.2 * z - 0.4, 0.2 * z + 1.6))
    exact = mf.w1(model.push(mf.Empirical(0.6 + z)), wanted)
    found = approximation_error(model, [law], bumps, [32], 8)
    assert ("closed form" in found.reference) == biases
    assert found.floor_lower - 0.003 < exact < found.floor + 0.003 < exact + 0.02


def test_a_built_model_in_the_plane_has_an_exact_reference():
    law = mf.GaussianMixture([0.3, 0.7], [[0, 0], [2, 1]], [np.eye(2), np.diag([1, 0.2])])
    corners = mf.Empirical([[0, 0], [0, 1], [1, 0]], [0.2, 0.3, 0.5])
    model = construct([law], lambda _: corners, knots=48)
    found = approximation_error(model, [law], lambda _: corners, [8], 4, floor_points=512)
    assert found.floor < 0.03 < found.lower[0] and found.reference_error == 0


@pytest.mark.parametrize(
    "law",
    [
        mf.GaussianMixture([0.2, 0, 0.8], [[0, 1], [9, 9], [2, 0]], [[[1, 0.5], [0.5, 1]]] * 3),
        mf.UniformBall(2),
        mf.Empirical([3, 1, 2], [0.5, 0.1, 0.4]),
    ],
    ids=repr,
)
def test_evenly_spread_points_have_the_laws_moments(law, rng):
    cloud = mf.Empirical(evenly(law, 4096, rng))
    assert cloud.mean == pytest.approx(law.mean, abs=0.02)
    assert cloud.cov == pytest.approx(law.cov, abs=0.02)


def test_table_plot_and_text_show_the_floor():
    found = approximation_error(identity(1), LINE, doubled, [4, 16], 3, floor_points=64)
    assert list(found.table().floor) == [found.floor] * 2
    assert found.plot().lines[-1].get_ydata()[0] == found.floor
    assert f"to {found.floor:.4g}" in repr(found)


def test_a_result_and_its_copies_are_read_only():
    found = approximation_error(identity(1), LINE[:1], doubled, [4], 2, tolerance=None)
    for each in (found, copy.deepcopy(found), pickle.loads(pickle.dumps(found))):
        arrays = [each.lower, each.upper, each.floors, each.worst, *each.samples]
        assert not any(array.flags.writeable for array in arrays)


def test_it_shares_the_refusals_of_sampling_error():
    plane = mf.Gaussian(np.zeros(3), np.eye(3))
    relu = mf.FeedForward(np.eye(3), np.eye(3))
    strong = mf.Transformer([relu, *[mf.Attention(9 * np.eye(3), np.eye(3), np.eye(3))] * 2])
    with pytest.raises(RuntimeError, match=r"on laws\[0\], the reference .* did not converge"):
        approximation_error(strong, [plane], doubled, [8], floor_points=16, tolerance=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"laws": [*LINE, mf.UniformBall(2)]}, r"laws\[3\] has dimension 2"),
        ({"model": identity(2)}, "law has dimension 1, but model takes 2"),
        ({"operator": lambda law: None}, r"operator\(laws\[0\]\) must be a measure, got NoneType"),
        ({"operator": lambda law: mf.UniformBall(2)}, "operator gives dimension 2"),
        ({"sizes": [10**6]}, "at most 65,536"),
        ({"floor_points": 10**6}, "floor_points must be at most"),
        ({"tolerance": 0}, "tolerance must be greater than 0"),
    ],
)
def test_bad_input_is_refused(change, message):
    given = {"model": identity(1), "laws": LINE, "operator": doubled, "sizes": [8]}
    with pytest.raises((TypeError, ValueError), match=message):
        approximation_error(**given | change)


def test_doing_nothing_is_measured_beside_the_model():
    def heat(law):
        return mf.Gaussian(law.mean, law.cov + 0.44)

    laws = [mf.Gaussian(0, 4), mf.Gaussian(1, 1)]
    arguments = (mf.Affine(3), laws, heat, [8, 16], 2)
    found = approximation_error(*arguments)
    truth = (1.2 - 1) * np.sqrt(2 / np.pi)
    lower, upper = found.nothing
    assert 0.9 * truth < lower <= truth and upper == pytest.approx(truth, rel=0.03)
    assert "doing nothing" in repr(found) and found.table()["nothing_upper"][0] == upper
    assert "doing nothing" in [line.get_label() for line in found.plot().lines]
    without = approximation_error(*arguments, nothing=False)
    assert without.nothing is None and without.floor == found.floor
