"""The comparison with the published values sees any one change, and forgives round-off."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from bookbuild.errors import BookError
from bookbuild.notebook import tables
from bookbuild.record import Figure, Quoted, Record, Table
from bookbuild.verify import comparison, published


@pytest.fixture
def verdict(tmp_path):
    """Publishes one table, and returns the verdict on another."""

    def record(frame, rtol, atol):
        tables.write_csv(pd.DataFrame(frame), tmp_path / "f.csv")
        return Record("01-a", figures=[Figure("f", "", "", "", "", rtol, atol)], folder=tmp_path)

    def compare(old, new, rtol=1e-6, atol=0.0):
        published.write(tmp_path, [record(old, rtol, atol)], whole_book=True)
        # The published tolerance is the one that counts.
        [result] = comparison.compare(tmp_path, [record(new, 0.9, 1e9)], whole_book=True)
        return result

    return compare


@pytest.mark.parametrize("rtol", [1e-12, 1e-6, 0.03])
def test_each_value_is_held_to_its_tolerance_at_every_scale(verdict, rtol):
    rng = np.random.default_rng(0)
    values = rng.normal(size=20) * 10.0 ** rng.integers(-200, 200, size=20)
    assert verdict({"y": values}, {"y": values * (1 + 0.9 * rtol)}, rtol).status == "ok"
    for row in range(len(values)):
        moved = values.copy()
        moved[row] *= 1 + 1.1 * rtol
        result = verdict({"y": values}, {"y": moved}, rtol)
        assert result.status == "CHANGED" and f"y in row {row + 1}:" in result.detail


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"y": ["ball"]}, {"y": ["gaussian"]}),
        ({"y": [1.0]}, {"y": [np.nan]}),
        ({"y": [np.inf]}, {"y": [-np.inf]}),
        ({"y": [0.0]}, {"y": [1e-300]}),
        ({"y": ["1e-500"]}, {"y": ["2e-500"]}),
        ({"y": [1]}, {"y": [1, 1]}),
        ({"y": [1]}, {"z": [1]}),
        ({"y": [1, 2]}, {"y": [2, 1]}),
    ],
)
def test_other_changes_are_seen(verdict, old, new):
    assert verdict(old, old).status == "ok"
    assert verdict(old, new).status == "CHANGED"


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("−0.225 ± 0.004", "−0.224 ± 0.005", "ok"),
        ("$-0.34$ to $-0.30$", "$-0.33$ to $-0.30$", "ok"),
        ("−0.225 ± 0.004", "0.225 ± 0.004", "CHANGED"),
        ("−0.225 ± 0.004", "−0.225 ± 0.040", "CHANGED"),
        ("0.3 ± 0.4", "0.3 to 0.4", "CHANGED"),
        ("noise 0.10", "noise 0.11", "CHANGED"),
    ],
)
def test_an_estimate_is_two_numbers_and_a_label_is_text(verdict, old, new, status):
    assert verdict({"y": [old]}, {"y": [new]}, atol=0.011).status == status


def test_the_absolute_tolerance_covers_round_off_at_zero(verdict):
    assert verdict({"y": [1e-17]}, {"y": [-3e-16]}, atol=1e-12).status == "ok"
    assert verdict({"y": [1e-17]}, {"y": [1e-11]}, atol=1e-12).status == "CHANGED"


def test_missing_and_new_figures_are_reported(verdict, tmp_path):
    verdict({"y": [1]}, {"y": [1]})

    def statuses(*records, whole_book=True):
        verdicts = comparison.compare(tmp_path, list(records), whole_book=whole_book)
        return [(v.status, v.id) for v in verdicts]

    renamed = Record("01-a", figures=[Figure("g", "", "", "", "", 0, 0)])
    assert statuses(renamed) == [("MISSING", "f"), ("NEW", "g")]
    assert statuses(Record("01-a", status="skipped", reason="offline")) == [("MISSING", "f")]
    assert statuses(Record("02-b")) == [("MISSING", "f")]
    assert statuses(Record("02-b"), whole_book=False) == []


def test_publishing_one_chapter_keeps_the_others(verdict, tmp_path):
    verdict({"y": [1]}, {"y": [1]})
    published.write(tmp_path, [Record("02-b")], whole_book=False)
    assert (tmp_path / "published" / "f.csv.gz").exists()
    published.write(tmp_path, [Record("02-b")], whole_book=True)
    assert not (tmp_path / "published" / "f.csv.gz").exists()


def test_a_skipped_chapter_cannot_be_published(tmp_path):
    with pytest.raises(BookError, match="offline"):
        published.write(
            tmp_path, [Record("01-a", status="skipped", reason="offline")], whole_book=True
        )


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "published").mkdir()
    (tmp_path / "published" / "index.json").write_text('{"format": 2}')
    with pytest.raises(BookError, match="format 2"):
        published.read_index(tmp_path)


def run(folder, *, cell=1.0, slope=0.4404, words="−0.44 ± 0.02 on L6, of 1,024", rtol=1e-6):
    """A chapter with a figure, a table and two quoted values."""
    folder.mkdir(exist_ok=True)
    tables.write_csv(pd.DataFrame({"x": [1, 2], "y": [0.125, 0.25]}), folder / "f.csv")
    tables.write_csv(pd.DataFrame({"z": [cell]}), folder / "t.csv")
    return Record(
        "01-a",
        figures=[Figure("f", "", "", "", "", 1e-6, 0)],
        tables=[Table("t", "", rtol=rtol)],
        values={"slope": f"{slope:.2f}", "words": words},
        quoted={"slope": Quoted(slope, rtol, 0), "words": Quoted(None, rtol, 0)},
        folder=folder,
    )


def wrong(root, record):
    verdicts = comparison.compare(root, [record], whole_book=True)
    return [(v.status, v.id) for v in verdicts if v.status != "ok"]


@pytest.mark.parametrize(
    ("change", "id", "forgiven"),
    [
        ({"cell": 1.01}, "t", True),
        ({"cell": 1.1}, "t", False),
        ({"slope": 0.4504}, "01-a::slope", True),
        ({"slope": 0.5}, "01-a::slope", False),
        ({"words": "−0.45 ± 0.02 on L6, of 1,030"}, "01-a::words", True),
        ({"words": "0.44 ± 0.02 on L6, of 1,024"}, "01-a::words", False),
        ({"words": "−0.44 ± 0.02 on L7, of 1,024"}, "01-a::words", False),
        ({"words": "undefined"}, "01-a::words", False),
    ],
)
def test_tables_and_quoted_values_are_held_to_their_tolerances(tmp_path, change, id, forgiven):
    for rtol, passes in ((1e-6, False), (0.05, forgiven)):
        published.write(tmp_path, [run(tmp_path / "run", rtol=rtol)], whole_book=True)
        assert wrong(tmp_path, run(tmp_path / "run")) == []
        assert wrong(tmp_path, run(tmp_path / "run", **change)) == [("CHANGED", id)] * (not passes)
    assert published.values(tmp_path)["01-a"]["slope"] == "0.44"


def test_round_off_that_flips_a_printed_digit_is_forgiven(tmp_path):
    published.write(tmp_path, [run(tmp_path / "run", slope=0.445 + 1e-12)], whole_book=True)
    assert wrong(tmp_path, run(tmp_path / "run", slope=0.445 - 1e-12)) == []


def test_an_index_of_figures_alone_opens_whole(tmp_path):
    """Format 1 allows it."""
    (tmp_path / "published").mkdir()
    entry = {"seconds": 7, "versions": {}, "figures": {"f": {"rtol": 1e-06, "atol": 0.0}}}
    index = {"format": 1, "chapters": {"01-a": entry}}
    (tmp_path / "published/index.json").write_text(json.dumps(index))
    (tmp_path / "published/f.csv.gz").write_bytes(gzip.compress(b"x,y\n1,0.125\n2,0.25\n"))
    verdicts = comparison.compare(tmp_path, [run(tmp_path / "run")], whole_book=True)
    assert [(v.status, v.id) for v in verdicts] == [("ok", "f")]
    assert (published.seconds(tmp_path), published.values(tmp_path)) == ({"01-a": 7}, {})
    published.write(tmp_path, [Record("02-b")], whole_book=False)
    assert published.read_index(tmp_path)["01-a"] == entry


def test_a_file_cut_at_any_byte_is_reported_and_never_passes(tmp_path):
    record = run(tmp_path / "run")
    published.write(tmp_path, [record], whole_book=True)
    made, kept = record.folder / "f.csv", tmp_path / "published/f.csv.gz"
    whole, packed = made.read_bytes(), kept.read_bytes()
    for size in range(len(whole)):
        made.write_bytes(whole[:size])
        assert wrong(tmp_path, record) == [("CHANGED", "f")]
    made.write_bytes(whole)
    for size in range(len(packed)):
        kept.write_bytes(packed[:size])
        with pytest.raises(BookError, match=r"Cannot read the values in .*f\.csv\.gz"):
            wrong(tmp_path, record)
