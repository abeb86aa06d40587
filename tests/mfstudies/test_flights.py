"""The flights are read from their package, and cut into the pairs that the book describes."""

import numpy as np
import pytest

import mfcore as mf
from mfstudies import flights


@pytest.fixture(scope="module")
def days():
    return flights.load()


def test_the_first_three_weeks_of_each_month_train(days):
    training, held_out = days.split()
    assert (len(training), len(held_out)) == (750, 338)
    assert training.dates.day.max() == 21 and held_out.dates.day.min() == 22
    assert min(len(cloud) for cloud in days.clouds + days.targets) >= 30


def test_a_pair_holds_the_delays_of_one_airport_and_day(days):
    _, held_out = days.split()
    table = flights.table()
    day = table[(table["date"] == held_out.dates[40]) & (table["origin"] == held_out.airports[40])]
    assert held_out.clouds[40].ravel().tolist() == list(
        day.query("sched_dep_time < 1500").dep_delay
    )
    assert len(held_out.clouds[40]) + len(held_out.targets[40]) == len(day)


def test_the_regression_recovers_an_affine_map_of_the_quantiles():
    rng = np.random.default_rng(0)
    shape = rng.standard_normal((128, 1))
    clouds = [rng.normal() + rng.uniform(1, 2) * shape for _ in range(20)]
    days = flights.Days(clouds, [3 * cloud + 5 for cloud in clouds], None, None)
    predicted = flights.quantile_regression(days)(mf.Empirical(7 + 4 * shape))
    assert mf.w1(predicted, mf.Empirical(26 + 12 * shape)) < 1e-6
