"""Check every page of a built book in a headless browser, from its folder and with no network."""

import argparse
import html
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import nbformat
from playwright.sync_api import Browser, Page, ViewportSize, sync_playwright
from playwright.sync_api import TimeoutError as BrowserTimeout

from bookbuild.errors import BookError
from bookbuild.render import vendor

PHONE = ViewportSize(width=360, height=800)
LAPTOP = ViewportSize(width=1280, height=800)

_STATIC = Path(__file__).parent / "static"
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
_MYST_FORMS = (
    r"\{[a-z][\w:-]*\}`",  # a role
    r"(?:::+|``+)\{[a-z]",  # the start of a directive
    r":::",  # its end
    r"(?<!\S):class:",  # its option
)
_OTHER_MARKUP = (
    r":[a-z]+:`",  # a role of reStructuredText
    r"\.\. [a-z-]+::",  # and a directive
    r"\$\$",
    r"\$[^$\s][^$]*\$",
    r"\\[A-Za-z]{2,}",  # a command of TeX
    r"Alias for field number",  # what Python says of a field that has no description
)
_MYST = re.compile("|".join(_MYST_FORMS))
_RAW_IN_PROSE = re.compile("|".join([*_MYST_FORMS, *_OTHER_MARKUP]))
_USUAL_PATHS = (
    r"/(?:home|Users|root|tmp|var/folders)/\w",
    r"[A-Z]:\\+Users",
    r"[\w.-]+/site-packages/",
)
_PATH_START = r"(?:(?<![\w.:/+-])|(?<=file://))"  # and so not the middle of a web address
_TEXT_FILES = {".html", ".ipynb", ".json", ".bib", ".csv", ".svg"}
_REDIRECT = re.compile(r"http-equiv=.refresh", re.IGNORECASE)
_BEFORE_MATCH = 20  # characters of an excerpt
_FROM_MATCH = 50


class Problem(NamedTuple):
    """A fault in a file of the site. docs/publishing.md lists the rules."""

    file: str
    rule: str
    detail: str

    def __str__(self) -> str:
        return f"{self.file}: {self.rule}: {self.detail}"


@contextmanager
def open_browser(program: str | None = None) -> Iterator[Browser]:
    """Start the given browser, or the first Chromium or Chrome on ``PATH``."""
    names = [program] if program else BROWSERS
    installed = [path for path in map(shutil.which, names) if path]
    if not installed:
        raise BookError(f"Found no {' or '.join(names)}. Install Chromium, or give --browser.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=installed[0], args=["--disable-gpu"]) as browser,
    ):
        yield browser


def pages(site: Path) -> list[Path]:
    """The site's pages, without the theme's templates."""
    return sorted(p for p in site.rglob("*.html") if "_static" not in p.relative_to(site).parts)


def check(site: Path, browser: Browser, *, patience: float = 30.0) -> list[Problem]:
    """Everything wrong with the site. Its search has ``patience`` seconds to find a page."""
    site = site.resolve()
    if not pages(site):
        raise BookError(f"{site} has no pages. Build the book first.")
    axe = _axe()
    with browser.new_context() as context:
        tab = context.new_page()
        failures = _watch(tab)
        reports = {}
        problems = []
        for path in pages(site):
            if _REDIRECT.search(path.read_text(encoding="utf-8")):
                continue
            failures.clear()
            report = _inspect(tab, path, axe)
            report["problems"]["resource"] = list(failures)
            report["problems"]["markup"] = _excerpts(_RAW_IN_PROSE, report["prose"])
            reports[path] = report
            name = path.relative_to(site).as_posix()
            for rule, details in report["problems"].items():
                problems += [Problem(name, rule, detail) for detail in details]
        problems += _broken_links(site, reports)
        problems += _search(site, tab, reports, patience)
    problems += _scan_files(site)
    return list(dict.fromkeys(problems))


def _axe() -> str:
    """The source of axe-core, which judges accessibility."""
    with tempfile.TemporaryDirectory() as cache:
        try:
            return vendor.fetch(vendor.AXE, Path(cache)).read_text(encoding="utf-8")
        except vendor.Unavailable as reason:
            raise BookError(f"The page check needs axe-core, but {reason}.") from reason


def _inspect(tab: Page, path: Path, axe: str) -> dict[str, Any]:
    """Look at a page on a laptop's screen, then on a phone's, and last with axe-core.

    The report has the page's ``problems`` by rule, and its ``prose``, ``links``, ``anchors`` and
    ``title``.
    """

    def ask(script: str) -> Any:
        return tab.evaluate((_STATIC / script).read_text(encoding="utf-8"))

    tab.set_viewport_size(LAPTOP)
    tab.goto(path.as_uri(), timeout=0)
    on_laptop = ask("inspect-laptop.js")
    tab.set_viewport_size(PHONE)
    report = ask("inspect.js")
    if path.stem == "index":  # the sidebars, which a phone hides, are alike on all pages
        tab.set_viewport_size(LAPTOP)
    tab.evaluate(axe)
    report["problems"] |= on_laptop
    report["problems"]["accessibility"] = ask("inspect-access.js")
    return report


def _watch(tab: Page) -> list[str]:
    """Block the network, and return a list that fills with the page's failures."""
    failures: list[str] = []

    def failed(request: Any) -> None:
        if not request.url.startswith("file:"):
            failures.append(f"needs the network: {request.url}")
        elif request.resource_type in ("script", "stylesheet", "font"):
            failures.append(f"missing: {request.url.rsplit('/', 1)[-1]}")

    tab.route(re.compile(r"^(?!file:)"), lambda route: route.abort())
    tab.on("requestfailed", failed)
    tab.on("pageerror", lambda error: failures.append(f"script error: {error.message}"))
    return failures


def _broken_links(site: Path, reports: dict[Path, Any]) -> Iterator[Problem]:
    for path, report in reports.items():
        for url in map(urlsplit, dict.fromkeys(report["links"])):
            if url.scheme != "file":
                continue
            target = Path(url2pathname(url.path))
            anchor = unquote(url.fragment)
            if not target.is_relative_to(site):
                detail = f"{target.name} is outside the site"
            elif not target.is_file():
                detail = f"no file {target.relative_to(site).as_posix()}"
            elif anchor and target in reports and anchor not in reports[target]["anchors"]:
                detail = f"no anchor #{anchor} in {target.name}"
            else:
                continue
            yield Problem(path.relative_to(site).as_posix(), "link", detail)


def _search(site: Path, tab: Page, reports: dict[Path, Any], patience: float) -> list[Problem]:
    """The longest word of the landing page's title must find that page."""
    landing = site / "chapters" / "index.html"
    search = site / "search.html"
    if landing not in reports or search not in reports:
        return [Problem("search.html", "search", "the search page or the landing page is missing")]
    word = max(re.findall(r"[A-Za-z]+", reports[landing]["title"]), key=len)
    tab.goto(f"{search.as_uri()}?q={word}")
    try:
        result = '#search-results a[href*="chapters/index.html"]'
        tab.wait_for_selector(result, timeout=1000 * patience)
    except BrowserTimeout:
        return [Problem("search.html", "search", f"{word!r} does not find the landing page")]
    return []


def _scan_files(site: Path) -> Iterator[Problem]:
    """Local paths in any text file, and MyST in the notebooks."""
    local_path = _local_path_pattern(site)
    for path in sorted(site.rglob("*")):
        name = path.relative_to(site).as_posix()
        if path.suffix not in _TEXT_FILES or name.startswith(("_static/", "_images/")):
            continue
        for found in _excerpts(local_path, _readable_text(path)):
            yield Problem(name, "path", found)
        if path.suffix == ".ipynb":
            for found in _myst_in_notebook(path):
                yield Problem(name, "markup", found)


def _local_path_pattern(site: Path) -> re.Pattern[str]:
    """Matches the folders of this machine, and those that most machines have."""
    forms = list(_USUAL_PATHS)
    for folder in (Path.cwd(), Path(sys.prefix), site):
        if len(folder.parts) > 2:  # "/usr" alone would match innocent text
            forms.append(re.escape(str(folder)))
    return re.compile(f"{_PATH_START}(?:{'|'.join(forms)})")


def _readable_text(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    text = re.sub(r"base64,[^\"']+", "", text)
    if path.suffix == ".html":  # highlighting splits a path over several elements
        text = html.unescape(re.sub(r"</?span[^>]*>", "", text))
    return text


def _myst_in_notebook(path: Path) -> Iterator[str]:
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "markdown":
            yield from _excerpts(_MYST, cell.source)


def _excerpts(pattern: re.Pattern[str], text: str) -> list[str]:
    """The text around each match, on one line."""
    excerpts = []
    for match in pattern.finditer(text):
        start = max(match.start() - _BEFORE_MATCH, 0)
        end = match.start() + _FROM_MATCH
        excerpts.append(" ".join(text[start:end].split()))
    return excerpts


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bookbuild.render.check", description=__doc__)
    parser.add_argument("site", type=Path, help="the built book, such as _build/html")
    parser.add_argument("--browser", help="Chromium or Chrome (default: the one on PATH)")
    options = parser.parse_args(arguments)
    try:
        with open_browser(options.browser) as browser:
            problems = check(options.site, browser)
    except BookError as error:
        print(error, file=sys.stderr)
        return 2
    for problem in problems:
        print(problem)
    print(f"Pages checked: {len(pages(options.site))}. Problems: {len(problems)}.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
