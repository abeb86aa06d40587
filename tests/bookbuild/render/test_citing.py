"""The book's addresses, and BibTeX entries that print them under every common style."""

import datetime
import shutil
import subprocess
from pathlib import Path

import pybtex.database
import pytest
import yaml

import mfcore
from bookbuild import cli
from bookbuild.errors import BookError
from bookbuild.identity import Site
from bookbuild.record import Figure, Record
from bookbuild.render import bibtex

ROOT = Path(__file__).parents[3]
SITE = Site(
    "A Book",
    "The authors",
    "2026",
    "https://a--b.example.org/~me/my_book%20two",
    "https://example.org/me/my_book",
    "10.1234/a_b.5",
)
BIBTEX = r"\bibliography{entries}"
STYLES = {
    **{
        style: ("", rf"\bibliographystyle{{{style}}}{BIBTEX}")
        for style in ("plain", "amsplain", "ieeetr", "apalike")
    },
    "plainnat": (r"\usepackage{natbib}", r"\bibliographystyle{plainnat}" + BIBTEX),
    "hyperref": (
        r"\usepackage{natbib,hyperref}",
        r"\bibliographystyle{plainnat}" + BIBTEX,
    ),
    "apacite": (r"\usepackage{apacite}", r"\bibliographystyle{apacite}" + BIBTEX),
    "biblatex": (r"\usepackage{biblatex}\addbibresource{entries.bib}", r"\printbibliography"),
}


def load(folder, **settings):
    config = {"title": "T", "author": "A", "copyright": "2026", **settings}
    (folder / "_config.yml").write_text(yaml.safe_dump(config))
    return Site.load(folder)


@pytest.fixture(autouse=True)
def no_overrides(monkeypatch):
    for name in ("BOOK_URL", "BOOK_REPOSITORY"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.slow
@pytest.mark.parametrize("style", STYLES)
def test_entries_compile_and_print_every_address(tex, tmp_path, style):
    figure = Figure("a-b", r"Hölder & 50% of $\gamma$", "", "", "Theorem 3.7", 0, 0)
    record = Record("01-roots", versions={"mfcore": "1.2"})
    page = "chapters/01-roots.html#fig-a-b"
    entries = bibtex.book(SITE, "1.2") + bibtex.figure(SITE, record, figure)
    (tmp_path / "entries.bib").write_text(entries)
    preamble, references = STYLES[style]
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}{preamble}\begin{{document}}"
        rf"\cite{{mfcore-1.2}} \cite{{mfcore-1.2-a-b}} {references}\end{{document}}"
    )
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "a"]
    for command in (latex, ["biber" if style == "biblatex" else "bibtex", "a"], latex):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-1500:]
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "a.pdf", "-"], text=True)
    text = "".join(text.split())
    assert text.count(f"{SITE.base_url}/{page}") == 1
    assert text.count(SITE.repository) == 2 and text.count(SITE.doi) >= 2
    prints_url = style in ("plainnat", "hyperref", "apacite", "biblatex")
    assert text.count(SITE.base_url) == (4 if prints_url else 2)


def test_a_doi_with_an_underscore_is_protected_even_if_the_address_is_plain():
    assert bibtex.book(Site("T", "A", "2026", doi="10.1234/a_b"), "1").startswith("@preamble")
    assert bibtex.book(Site("T", "A", "2026", doi="10.1234/ab"), "1").startswith("@misc")


def test_a_reference_manager_finds_the_address_and_the_doi():
    record, figure = Record("a", versions={"mfcore": "1"}), Figure("a", "A", "", "", "R", 0, 0)
    text = bibtex.book(SITE, "1") + bibtex.figure(SITE, record, figure)
    entries = pybtex.database.parse_string(text, "bibtex").entries.values()
    assert [(entry.fields["url"], entry.fields["doi"]) for entry in entries] == [
        (f"{SITE.base_url}/{page}", SITE.doi) for page in ("", "chapters/a.html")
    ]
    cff = yaml.safe_load(SITE.cff((ROOT / "CITATION.cff").read_text("utf-8")))
    assert (cff["url"], cff["doi"]) == (SITE.base_url, SITE.doi)


def test_with_nothing_set_no_address_is_invented(tmp_path):
    entry = bibtex.book(load(tmp_path), "1.2")
    assert "note" not in entry and "http" not in entry


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"html": {"baseurl": "example.org/book"}}, "html.baseurl"),
        ({"html": {"baseurl": "https://example.org/a b"}}, "html.baseurl"),
        ({"html": {"baseurl": "https://example.org/#top"}}, "html.baseurl"),
        ({"html": {"baseurl": "https://me:word@example.org"}}, "html.baseurl"),
        ({"repository": {"url": "git@example.org:me/book.git"}}, "repository.url"),
        ({"repository": {"url": "https://example.org"}}, "repository.url"),
        ({"doi": "https://doi.org/10.1234/a"}, "doi"),
        ({"doi": 10.1234}, "doi"),
    ],
)
def test_what_is_not_an_address_is_refused_by_name(tmp_path, settings, key):
    with pytest.raises(BookError, match=f"^{key} in _config.yml must be empty or look like"):
        load(tmp_path, **settings)


def test_the_environment_overrides_the_addresses_but_not_the_year(tmp_path, monkeypatch):
    monkeypatch.setenv("BOOK_URL", "https://example.org/b/")
    monkeypatch.setenv("BOOK_REPOSITORY", "https://example.org/me/b.git")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    site = load(tmp_path, html={"baseurl": "https://example.org/old"})
    assert site == Site("T", "A", "2026", "https://example.org/b", "https://example.org/me/b")


def test_a_wrong_address_stops_the_build_before_any_chapter_runs(
    source, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(shutil.copytree(source, tmp_path / "book"))
    monkeypatch.setenv("BOOK_URL", "example.org/book")
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
    assert cli.main(["--build-dir", str(tmp_path / "out")]) == 1
    assert "BOOK_URL must be" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_citation_file_agrees_with_the_settings_and_the_version():
    site, cff = Site.load(ROOT), yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert (cff["title"], cff["authors"]) == (site.title, [{"name": site.author}])
    assert cff["version"] == mfcore.__version__
    assert isinstance(cff["date-released"], datetime.date)
    assert str(cff["date-released"].year) == site.year
    for key, setting in (
        ("url", site.base_url),
        ("repository-code", site.repository),
        ("doi", site.doi),
    ):
        assert cff.get(key, "").rstrip("/") == setting
