"""The PDF of the book, and a figure with its BibTeX in someone else's LaTeX article."""

import re
import shutil
import subprocess

import pytest

from bookbuild import render
from bookbuild.errors import BookError

ARTICLE = r"""\documentclass{article}
\usepackage{graphicx}
\begin{document}
\includegraphics[width=\linewidth]{root-decay.pdf} From \cite{mfcore-9.8.7-root-decay}.
\bibliographystyle{plain}\bibliography{root-decay}
\end{document}
"""


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def words(pdf):
    return " ".join(run("pdftotext", "-layout", pdf, "-").split())


@pytest.mark.slow
def test_figure_and_entry_drop_into_an_article(site, tex, tmp_path):
    for name in ("root-decay.pdf", "root-decay.bib"):
        shutil.copy(site / "figures" / name, tmp_path)
    (tmp_path / "article.tex").write_text(ARTICLE)
    run("latexmk", "-norc", "-pdf", "-interaction=nonstopmode", "article.tex", cwd=tmp_path)
    assert "Warning" not in (tmp_path / "article.blg").read_text()
    text = words(tmp_path / "article.pdf")
    for part in ("From [1]", "& 50% of", "root-decay", "9.8.7", "abababababab", "2610.07717"):
        assert part in text
    fonts = run("pdffonts", tmp_path / "root-decay.pdf").splitlines()[2:]
    assert fonts
    assert all("Type 3" not in font and font.split()[-5] == "yes" for font in fonts)


@pytest.mark.slow
def test_pdf_prints_folded_text_but_not_folded_code(source, records, tex, tmp_path, capsys):
    render.pdf(source, records, tmp_path / "book.pdf", "A 100% quick run")
    assert capsys.readouterr().err == ""  # no wide line, missing character or dead link
    text = words(tmp_path / "book.pdf")
    for part in ("Contents", "1 Square roots", "3 Depth", "A 100% quick run", "Figure 1.1"):
        assert part in text
    for part in ("By convexity,", "Take logarithms.", "NUMERICAL EVIDENCE", "the random seed"):
        assert part in text
    assert "solved -0.5" in text
    assert "folded_variable" not in text
    assert "a folded row" not in text
    assert text.count("0.123 ") == 30  # every row of a table that is longer than a page
    assert re.search(r"Bibliography .*Frank Cole.*2610\.07717", text)


def test_without_tex_it_says_what_to_install(source, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BookError, match="(?s)xelatex.*apt-get install texlive-xetex"):
        render.pdf(source, [], tmp_path / "book.pdf")
