"""`evaluate`, against distances that are known or are measured directly."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import mfcore as mf
from mfstudies.training import evaluate

DOUBLE = mf.Affine(2)


@pytest.fixture(scope="module")
def line():
    rng = np.random.default_rng(0)
    clouds = [rng.normal(rng.normal(), 1, size) for size in rng.integers(20, 60, 12)]
    targets = [rng.normal(2 * cloud.mean() + 1, 2, 30) for cloud in clouds]
    return clouds, targets


def test_errors_on_the_line_are_scipys(line):
    def distances(move):
        return [stats.wasserstein_distance(move(x), y) for x, y in zip(*line, strict=True)]

    score = evaluate(DOUBLE, *line)
    ours = distances(lambda x: 2 * x)
    nothing = distances(lambda x: x)
    assert score.error == pytest.approx(
        [np.mean(ours), *stats.ttest_1samp(ours, 0).confidence_interval()]
    )
    assert score.nothing.mean == pytest.approx(np.mean(nothing))
    assert score.gain()[1:] == pytest.approx(stats.ttest_rel(nothing, ours).confidence_interval())
    on_a_grid = min(np.mean(distances(lambda x, s=s: x + s)) for s in np.linspace(-1, 3, 81))
    assert on_a_grid - 0.005 < score.shift.mean <= on_a_grid + 1e-12


def test_off_the_line_the_shift_is_the_median_move_and_weights_count():
    rng = np.random.default_rng(0)
    clouds = [mf.Empirical(rng.normal(size=(6, 2)), rng.dirichlet([1] * 6)) for _ in range(3)]
    corners = np.array([[0, 0], [2, 0], [1, 3**0.5]]) + [30, 40]
    targets = [mu.with_points(mu.points + move) for mu, move in zip(clouds, corners, strict=True)]
    score = evaluate(mf.Affine(np.eye(2), [30, 40]), clouds, targets)
    assert score.errors["model"] == pytest.approx([0, 2, 2], abs=1e-8)
    assert score.shift.mean == pytest.approx(2 / 3**0.5, rel=1e-4)
    assert score.noise is None


@pytest.mark.parametrize(("dim", "tokens", "points"), [(3, 150, 150), (1, 20, 200), (1, 400, 60)])
def test_the_noise_is_the_error_of_a_perfect_model(dim, tokens, points):
    rng = np.random.default_rng(0)
    count = 150 if dim == 1 else 10
    clouds = rng.standard_normal((count, tokens, dim))
    targets = rng.standard_normal((count, points, dim))
    score = evaluate(lambda cloud: cloud, clouds, targets, replicates=2)
    assert score.noise.mean == pytest.approx(score.error.mean, rel=0.15)
    assert score.noise.low < score.noise.mean < score.noise.high


def test_a_shorter_context_is_drawn_without_replacement():
    def size_of(cloud):
        return mf.Empirical([len(np.unique(cloud.points))])

    score = evaluate(size_of, [range(10), range(5)], [[0], [0]], sizes=[8, 2])
    assert score.sizes.tolist() == [2, 8]
    assert score.shortened.tolist() == [[2, 2], [8, 5]]


def test_between_dimensions_only_the_model_is_scored():
    clouds = np.random.default_rng(0).standard_normal((3, 8, 2))
    score = evaluate(mf.Affine([[1, 0]]), clouds, clouds[:, :, :1] + 1)
    assert score.error.mean == pytest.approx(1)
    assert score.nothing is None and score.shift is None
    assert "nothing" not in repr(score)


def test_two_scores_print_tabulate_and_share_a_plot(line):
    first, second = (evaluate(model, *line, sizes=[4, 16]) for model in (DOUBLE, mf.Affine(1)))
    assert first.gain(second) == first.gain()
    assert f"{first.error.mean:.4g}" in repr(first)
    table = first.table()
    assert table["tokens"].dropna().tolist() == [4, 16]
    assert table.set_index("predictor")["error"]["doing nothing"] == first.nothing.mean
    settings = dict(plt.rcParams)
    ax = second.plot(first.plot(label="double"), label="same")
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == ["double", "same", "doing nothing", "common shift", "sampling noise"]
    assert len(ax.lines) == 5 and dict(plt.rcParams) == settings
    plt.close(ax.figure)
    with pytest.raises(ValueError, match="same pairs"):
        first.gain(evaluate(DOUBLE, line[0][::-1], line[1][::-1]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"clouds": [[0]], "targets": [[0]]}, "at least two pairs"),
        ({"targets": [[0], [np.nan]]}, r"targets\[1\] contains NaN"),
        ({"clouds": [mf.Gaussian(0, 1)] * 2}, r"clouds\[0\] is a Gaussian"),
        ({"model": mf.Affine(np.eye(2))}, "model takes dimension 2"),
        ({"model": "model.npz"}, "a layer or a function"),
        ({"model": lambda cloud: cloud.points}, "the model's output"),
        ({"sizes": [0]}, "sizes"),
        ({"sizes": 4}, "sizes"),
    ],
)
def test_bad_input_is_named(changes, message):
    arguments = {"model": DOUBLE, "clouds": [[0], [1]], "targets": [[0], [1]]} | changes
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(**arguments)
