"""The chapter runtime outside bookbuild: under plain papermill, and in a live notebook."""

import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from matplotlib.figure import Figure

from bookbuild import chapter
from bookbuild.errors import ChecksFailed, FigureError, ParameterError
from bookbuild.notebook import display, outputs, tables
from bookbuild.run.rewrite import pin_defaults
from bookbuild.run.spec import Spec, code_cells
from mfcore import figures

CELL = 'seed = 0\nprofile = "full"\nsize = 4\n'
TEXTS = {"title": "T", "caption": "C", "alt": "A", "result": "R"}
ONE_POINT = {"data": pd.DataFrame({"x": [1]}), "columns": {"x": "a number"}}


@pytest.fixture
def shown(monkeypatch, tmp_path):
    """What the runtime displays, in an empty current folder."""
    bundles = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(display, "show", lambda data, metadata: bundles.append(data))
    return bundles


@pytest.fixture
def in_build(shown, monkeypatch, tmp_path):
    monkeypatch.setenv(chapter.OUTPUT_VARIABLE, str(tmp_path))


def session(*cells):
    """The globals of a notebook that has run these cells."""
    namespace = {"_ih": [""]}
    for cell in cells:
        namespace["_ih"].append(cell)
        exec(cell, namespace)
    return namespace


def stamps(book):
    figure = Figure(figsize=(2, 1))
    book.figure(figure, "a-line", **ONE_POINT, **TEXTS)
    return " ".join(text.get_text() for text in figure.texts).replace("\n", " ")


def test_the_published_run_has_no_stamp_and_writes_nothing(shown, tmp_path):
    book = chapter.Chapter("01-a", session(CELL))
    assert stamps(book) == ""
    book.finish()
    assert "image/png" in shown[0] and shown[1]["text/markdown"] == "**T.** C"
    assert list(tmp_path.iterdir()) == []


def test_a_parameter_changed_in_a_live_notebook_is_stamped(shown):
    for cells in ([CELL, CELL.replace("4", "5")], [CELL, "size += 1"]):
        assert "Changed run: size = 5" in stamps(chapter.Chapter("01-a", session(*cells)))


def test_choosing_quick_in_a_live_notebook_is_stamped_and_rebinds(shown):
    namespace = session(CELL.replace("full", "quick"))
    assert "Quick run" in stamps(chapter.Chapter("01-a", namespace, quick={"size": 2}))
    assert namespace["size"] == 2


def test_an_edit_to_a_downloaded_notebook_is_stamped(book, shown, monkeypatch):
    monkeypatch.setenv("RUN_LOG", str(book.log))
    notebook = Spec.read(book.write("01-a")).notebook
    pin_defaults(notebook)
    parameters, set_up, _ = (cell.source for cell in code_cells(notebook))
    assert stamps(session(parameters, set_up)["book"]) == ""
    assert "seed = 3" in stamps(session(parameters.replace("seed = 0", "seed = 3"), set_up)["book"])


def test_the_stamp_leaves_a_legend_above_the_panels_clear():
    figure = Figure(figsize=(4, 2), layout="constrained")
    figure.subplots().plot([0, 1], label="a line")
    legend = figure.legend(loc="outside upper center")
    outputs.stamp(figure, "Quick run")
    overlaps = []
    boxes = [legend.get_window_extent, figure.texts[0].get_window_extent]
    figure.canvas.mpl_connect(
        "draw_event", lambda event: overlaps.append(boxes[0]().overlaps(boxes[1]()))
    )
    outputs.image(figure, "png", outputs.lay_out(figure))
    assert overlaps and not any(overlaps)


@pytest.mark.parametrize("side", ["lower", "upper"])
def test_matplotlibs_own_file_keeps_the_notice_the_legend_and_the_panel_apart(shown, side):
    figure = Figure(figsize=(4, 2), layout="constrained")
    ax = figure.subplots()
    ax.plot([0, 1], label="a line")
    legend = figure.legend(loc=f"outside {side} center")
    chapter.Chapter("01-a", session(CELL, "size += 1")).figure(figure, "a", **ONE_POINT, **TEXTS)
    overlaps = []

    def look(event):
        others = [ax.get_tightbbox(), figure.texts[0].get_window_extent()]
        overlaps.append(legend.get_window_extent().count_overlaps(others))

    figure.canvas.mpl_connect("draw_event", look)
    figure.savefig("mine.png", bbox_inches="tight", pad_inches=0.05)
    assert overlaps and not any(overlaps)


def test_the_stamp_names_a_file_without_its_folders(shown, tmp_path):
    cells = [CELL + 'path = ""', f"path = {str(tmp_path / 'mine.txt')!r}"]
    assert stamps(chapter.Chapter("01-a", session(*cells))).endswith("path = mine.txt")


def test_finish_lists_every_check_and_then_raises(shown):
    book = chapter.Chapter("01-a", session(CELL))
    book.check("one is one", True)
    book.check("one is two", False, "it is 1")
    with pytest.raises(ChecksFailed, match="one is two: it is 1"):
        book.finish()
    listed = "- **Passed.** one is one.\n- **FAILED.** one is two (it is 1)."
    assert shown[0]["text/markdown"] == listed


def test_without_cell_ids_an_edited_check_replaces_itself_but_not_another_cells(shown):
    namespace = session(CELL, 'from bookbuild.chapter import Chapter\nb = Chapter("a", globals())')
    other = 'gaps = [abs(size - k) for k in range(9)]\nb.check("it is small", min(gaps) == 0, "B")'
    for cell in (other, 'b.check("it is small", size < 3)', 'b.check("it is small", size < 5)'):
        namespace["_ih"].append(cell)
        exec(cell, namespace)
    namespace["b"].finish()
    assert shown[0]["text/markdown"] == "- **Passed.** it is small (B).\n- **Passed.** it is small."


def test_a_quoted_number_keeps_its_zeros(shown):
    from myst_nb.core.variables import format_plain_text

    chapter.Chapter("01-a", session(CELL)).value("half", 0.5, ".3f")
    assert [format_plain_text(text, "s") for text in shown[0].values()] == ["0.500"]


@pytest.mark.parametrize(("x", "text"), [(-0.001, "0.00"), (-0.01, "−0.01"), (-10, "−10.00")])
def test_a_quoted_number_has_a_true_minus_sign_unless_it_rounds_to_zero(shown, x, text):
    book = chapter.Chapter("01-a", session(CELL))
    book.value("x", x, ".2f")
    assert book._record.values["x"] == text


def test_a_quoted_nan_is_called_unknown(shown):
    book = chapter.Chapter("01-a", session(CELL))
    book.value("x", float("nan"), ".0%")
    assert book._record.values["x"] == "(unknown)"


def test_a_figure_can_be_saved_during_a_build_with_a_line_for_its_stamp(in_build, tmp_path):
    book = chapter.Chapter("01-a", session(CELL, "size += 1"))
    book.figure(Figure(figsize=(4, 1)), "a-line", **ONE_POINT, **TEXTS)
    book.save("a-line", "mine.svg")
    assert "NOT THE PUBLISHED FIGURE" in (tmp_path / "a-line.svg").read_text()
    saved = (tmp_path / "mine.svg").read_text()
    assert "not the published figure" in saved and "NOT THE PUBLISHED FIGURE" not in saved


def test_a_csv_has_the_order_of_the_meanings(in_build, tmp_path):
    book = chapter.Chapter("01-a", session(CELL))
    book.table(pd.DataFrame({"y": [2], "x": [1]}), id="t", columns={"x": "in", "y": "out"})
    assert (tmp_path / "t.csv").read_text() == "x,y\n1,2\n"


def test_a_reader_may_add_a_column_or_a_line_that_the_book_does_not_know(shown):
    figure = Figure(figsize=(2, 1))
    figure.subplots().plot([5], [7])
    table = pd.DataFrame({"x": [1], "mine": [2]})
    book = chapter.Chapter("01-a", session(CELL))
    book.figure(figure, "a-line", data=table, columns={"x": "a number"}, **TEXTS)
    assert "image/png" in shown[0]


def test_tables_round_numbers_and_protect_bars():
    frame = pd.DataFrame({"$|x|$": [0.49996, 12345.0, 2e-7, None], "a|b": [True, False, 3, "x\ny"]})
    assert tables.markdown(frame).splitlines() == [
        r"| $\vert x\vert{}$ | a\|b |",
        "| ---: | :--- |",
        "| 0.500 | yes |",
        "| 12300 | no |",
        r"| $2.00 \times 10^{-7}$ | 3 |",
        "| – | x y |",
    ]


@pytest.mark.slow
def test_plain_papermill_takes_parameters_and_refuses_a_misspelt_one(book):
    source = book.write("01-a", "print(repr(step), size)")

    def papermill(*arguments):
        command = [sys.executable, "-m", "papermill", source.name, "out.ipynb", *arguments]
        env = book.env | {"JUPYTER_PATH": f"{sys.prefix}/share/jupyter"}
        return subprocess.run(command, cwd=source.parent, env=env, capture_output=True, text=True)

    assert papermill("-y", "{step: 1e-6, profile: quick}").returncode == 0
    executed = nbformat.read(source.parent / "out.ipynb", as_version=4)
    assert code_cells(executed)[2].outputs[0].text == "1e-06 2\n"
    refused = papermill("-p", "sed", "7")
    assert refused.returncode == 1 and "Did you mean 'seed'?" in refused.stderr


def test_a_slide_is_held_to_the_table_and_written_beside_its_figure(shown, tmp_path, monkeypatch):
    def line(height):
        figure = Figure(figsize=(2, 1))
        figure.subplots().plot([1], [height])
        return figure

    monkeypatch.setenv(chapter.OUTPUT_VARIABLE, str(tmp_path))
    book = chapter.Chapter("01-a", session(CELL))
    table = {"data": pd.DataFrame({"x": [1], "y": [2]}), "columns": {"x": "in", "y": "out"}}
    with pytest.raises(FigureError, match="'a-line-slide'"):
        book.figure(line(2), "a-line", slide=line(3), **table, **TEXTS)
    assert not list(tmp_path.iterdir())
    book.figure(line(2), "a-line", slide=line(2), **table, **TEXTS)
    assert {p.suffix for p in tmp_path.glob("a-line-slide.*")} == {".pdf", ".svg", ".png"}


def test_papermill_may_set_both_the_seed_and_the_profile(shown):
    names = session(CELL, '# Parameters\nseed = 1\nprofile = "quick"\n')
    book = chapter.Chapter("01-a", names, quick={"size": 2})
    assert book._record.parameters == {"seed": 1, "profile": "quick", "size": 2}
    assert book._record.changed == ["seed"]


def test_a_tidy_table_brings_its_meanings_and_holds_the_figure_to_its_rows(in_build):
    figure = Figure(figsize=(2, 1))
    figure.subplots().plot([1], [2])
    book, columns = chapter.Chapter("01-a", session(CELL)), {"x": "in", "y": "out"}
    with pytest.raises(FigureError, match="in no row"):
        book.figure(figure, "a-line", data=figures.tidy(columns, [(1, 3)]), **TEXTS)
    book.figure(figure, "a-line", data=figures.tidy(columns, [(1, 2)]), **TEXTS)
    assert book._record.figures[-1].columns == columns


def test_a_tidy_table_brings_its_meanings_to_a_table_too(shown, in_build):
    book, columns = chapter.Chapter("01-a", session(CELL)), {"x": "in", "y": "out"}
    book.table(figures.tidy(columns, [(1, 2)]), id="a-table")
    assert book._record.tables[-1].columns == columns
    book.table(figures.tidy(columns, [(1, 2)]).assign(z=3))  # it is only shown, so needs none
    assert "| z |" in shown[-1]["text/markdown"]


def test_a_gap_in_a_column_of_integers_is_shown_as_a_gap():
    frame = pd.DataFrame({"n": pd.array([1, None], dtype="Int64")})
    assert tables.markdown(frame).splitlines()[2:] == ["| 1 |", "| – |"]


def test_an_id_cannot_take_the_files_of_a_slide(shown):
    book = chapter.Chapter("01-a", session(CELL))
    with pytest.raises(ValueError, match='must not end in "-slide"'):
        book.figure(Figure(), "a-line-slide", **ONE_POINT, **TEXTS)


def test_what_is_offered_for_download_must_explain_its_columns(in_build):
    book = chapter.Chapter("01-a", session(CELL))
    frame = pd.DataFrame({"x": [1]})
    with pytest.raises(FigureError, match=r"columns does not say what \['x'\] mean"):
        book.figure(Figure(), "a-line", data=frame, **TEXTS)
    with pytest.raises(FigureError, match=r"columns does not say what \['x'\] mean"):
        book.table(frame, id="a-table")


@pytest.mark.parametrize(
    "report",
    [
        lambda book: book.value("n", 5),
        lambda book: book.count("n", 5, "point", "points"),
        lambda book: book.table(pd.DataFrame({"x": [5]})),
        lambda book: book.check("it is five", True),
    ],
    ids=["value", "count", "table", "check"],
)
def test_nothing_is_reported_under_the_old_parameters_once_they_change(shown, report):
    names = session(CELL)
    book = chapter.Chapter("01-a", names)
    report(book)
    names["_ih"].append(CELL.replace("4", "5"))
    names["size"] = 5
    with pytest.raises(ParameterError, match="changed size from 4 to 5"):
        report(book)


def test_a_figure_illustrates_its_chapters_result_unless_it_names_another(shown):
    texts = {"title": "T", "caption": "C", "alt": "A", **ONE_POINT}
    with pytest.raises(ValueError, match="result is empty"):
        chapter.Chapter("01-a", session(CELL)).figure(Figure(figsize=(2, 1)), "none", **texts)
    book = chapter.Chapter("01-a", session(CELL), result="Theorem 1")
    book.figure(Figure(figsize=(2, 1)), "first", **texts)
    book.figure(Figure(figsize=(2, 1)), "second", **texts, result="Lemma 2")
    assert [figure.result for figure in book._record.figures] == ["Theorem 1", "Lemma 2"]


def test_a_table_shows_some_columns_and_offers_them_all(shown, tmp_path, monkeypatch):
    monkeypatch.setenv(chapter.OUTPUT_VARIABLE, str(tmp_path))
    frame = pd.DataFrame({"file": ["_w<i>$"], "size": [3]})
    columns = {"file": "its name", "size": "its length"}
    book = chapter.Chapter("01-a", session(CELL))
    book.table(frame, id="t", columns=columns, show=["file"], verbatim=["file"])
    assert shown[0]["text/markdown"] == "| file |\n| :--- |\n| `_w<i>$` |"
    assert (tmp_path / "t.csv").read_text() == "file,size\n_w<i>$,3\n"


@pytest.mark.parametrize(
    ("n", "spec", "text"),
    [
        (1, "d", "1 order"),
        (1.3, ".0f", "1 order"),
        (1.0, ".1f", "1.0 orders"),
        (0, "d", "0 orders"),
    ],
)
def test_a_noun_follows_its_number_as_printed(shown, n, spec, text):
    book = chapter.Chapter("01-a", session(CELL))
    book.count("gap", n, "order", "orders", spec)
    assert (book._record.values["gap"], book._record.quoted["gap"].number) == (text, n)
