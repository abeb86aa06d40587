"""Each statement passes its check, and the checks notice when the mathematics is broken."""

from functools import cache
from graphlib import TopologicalSorter

import mpmath
import numpy as np
import pytest

from mfcore import theory
from mfstudies import formulas
from mfstudies.ledger import STATEMENTS, Comparison, Finding, evaluate

ATTAINED = {"B.1", "B.2", "B.3", "B.4", "B.8", "B.13", "B.14", "B.16"}
NEARLY_ATTAINED = {"3.2", "B.6", "B.9", "B.10", "B.11", "B.12", "B.19", "B.21"}
FITTED = {"3.4", "3.5", "3.7", "3.8", "3.9", "3.10", "B.17", "B.18"}


def run(number):
    return evaluate(number, np.random.default_rng(0))


#: For the tests that patch nothing, and so can share one evaluation.
usual_finding = cache(run)


def test_every_numbered_statement_is_listed_in_order():
    main = [f"3.{i}" for i in (2, 3, 4, 5, 7, 8, 9, 10, 11)]
    assert list(STATEMENTS) == [*main, "A.1", "A.2", "A.3", *(f"B.{i}" for i in range(1, 22))]


def test_no_proof_is_circular_or_rests_on_an_unknown_statement():
    graph = {number: statement.rests_on for number, statement in STATEMENTS.items()}
    assert sorted(TopologicalSorter(graph).static_order()) == sorted(STATEMENTS)


@pytest.mark.parametrize("number", STATEMENTS)
def test_statement_holds_as_printed_or_as_repaired(number):
    finding = usual_finding(number)
    assert finding.passed, max(finding.comparisons, key=lambda c: c.ratio)
    assert finding.ratio > 0
    assert finding.fitted == (number in FITTED)
    if number in ATTAINED:
        assert finding.ratio == pytest.approx(1, abs=1e-9)
    if number in NEARLY_ATTAINED:
        assert finding.ratio > 0.95


@pytest.mark.parametrize(
    ("number", "name", "wrong"),
    [
        ("A.2", "corrected_truncation_bound", formulas.printed_truncation_bound),
        ("A.3", "corrected_truncation_bound", formulas.printed_truncation_bound),
        ("B.6", "corrected_conditioning_bound", formulas.printed_conditioning_bound),
        ("3.9", "corrected_cross_exponent", lambda k: formulas.printed_cross_exponent(1, 1, k)),
        ("3.4", "printed_holder_exponent", lambda alpha, beta, c: 1.0),
        ("3.2", "growth_bound", lambda t, alpha, beta: beta * t / 2 + 3 * beta**0.5),
        ("B.7", "empirical_class", lambda alpha, beta, k: (1.0, k * beta)),
        ("B.15", "compact_lipschitz_bound", lambda radius, c, gain: 1 + 2 * gain),
        ("B.17", "sampling_bound", lambda n, dim, compact: n**-0.5),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")  # the printed A.2 exceeds float64 for large beta
def test_a_wrong_bound_is_caught(monkeypatch, number, name, wrong):
    monkeypatch.setattr(formulas if name in formulas.__all__ else theory, name, wrong)
    finding = run(number)
    assert finding.ratio > finding.limit
    assert not finding.passed


def test_a_fitted_check_fails_if_it_accepts_its_control():
    assert Finding("3.8", (Comparison("", 1.0, 1.0, control=0.5),)).passed
    assert not Finding("3.8", (Comparison("", 1.0, 1.0, control=1.0),)).passed


@pytest.mark.parametrize("bad", [Comparison("", np.nan, 1.0), Comparison("", 0.1, 0.0)])
def test_an_undefined_or_infinite_ratio_does_not_pass(bad):
    assert not Finding("B.1", (Comparison("", 0.5, 1.0), bad)).passed


def test_the_seed_decides_a_simulated_check():
    first = usual_finding("3.11").ratio
    assert first == run("3.11").ratio
    assert first != evaluate("3.11", np.random.default_rng(1)).ratio


@pytest.mark.parametrize("number", ["3.6", 3.1, ["B.1"]])
def test_unknown_statement_is_refused(number):
    with pytest.raises(ValueError, match="number must be one of '3.2'"):
        run(number)


def test_a_seed_is_not_a_generator():
    with pytest.raises(TypeError, match="rng must be"):
        evaluate("B.1", 0)


@pytest.mark.parametrize("number", ["3.4", "3.5", "3.9"])
def test_a_check_ignores_the_global_precision_of_mpmath(number):
    usual = usual_finding(number)
    with mpmath.workdps(3):
        coarse = run(number)
        assert coarse.ratio == usual.ratio
    assert coarse == usual
