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
_MYST = r"\{[a-z][\w:-]*\}`|(?:::+|``+)\{[a-z]|:::|(?<!\S):class:"
_RAW_IN_PROSE = re.compile(
    rf"{_MYST}|:[a-z]+:`|\.\. [a-z-]+::|\$\$|\$[^$\s][^$]*\$|\\[A-Za-z]{{2,}}"
    r"|Alias for field number"
)
_USUAL_PATHS = r"/(?:home|Users|root|tmp|var/folders)/\w|[A-Z]:\\+Users|[\w.-]+/site-packages/"
_TEXT_FILES = {".html", ".ipynb", ".json", ".bib", ".csv", ".svg"}


class Problem(NamedTuple):
    file: str
    rule: str
    detail: str

    def __str__(self) -> str:
        return f"{self.file}: {self.rule}: {self.detail}"


@contextmanager
def open_browser(program: str | None = None) -> Iterator[Browser]:
    """Start the given browser, or the first Chromium or Chrome on ``PATH``."""
    names = [program] if program else BROWSERS
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        raise BookError(f"Found no {' or '.join(names)}. Install Chromium, or give --browser.")
    with sync_playwright() as playwright:
        launch = playwright.chromium.launch
        with launch(executable_path=path, args=["--disable-gpu"]) as browser:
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
        reports, problems = {}, []
        for path in pages(site):
            if re.search(r"http-equiv=.refresh", path.read_text(encoding="utf-8"), re.I):
                continue
            failures.clear()
            report = reports[path] = _inspect(tab, path, axe)
            found = report["problems"] | {
                "resource": failures,
                "markup": _excerpts(_RAW_IN_PROSE, report["prose"]),
            }
            name = path.relative_to(site).as_posix()
            problems += [Problem(name, rule, text) for rule in found for text in found[rule]]
        problems += _broken_links(site, reports)
        problems += _search(site, tab, reports, patience)
    return list(dict.fromkeys([*problems, *_scan_files(site)]))


def _axe() -> str:
    """The source of axe-core, which judges accessibility."""
    with tempfile.TemporaryDirectory() as cache:
        try:
            return vendor.fetch(vendor.AXE, Path(cache)).read_text(encoding="utf-8")
        except vendor.Unavailable as reason:
            raise BookError(f"The page check needs axe-core, but {reason}.") from reason


def _inspect(tab: Page, path: Path, axe: str) -> dict[str, Any]:
    """Look at a page on a laptop's screen, then on a phone's, and last with axe-core."""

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
    report["problems"] |= on_laptop | {"accessibility": ask("inspect-access.js")}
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
            target, anchor = Path(url2pathname(url.path)), unquote(url.fragment)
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
    landing, search = site / "chapters" / "index.html", site / "search.html"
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
    folders = [f for f in (Path.cwd(), Path(sys.prefix), site) if len(f.parts) > 2]
    here = "|".join(re.escape(str(folder)) for folder in folders)
    local = re.compile(rf"(?:(?<![\w.:/+-])|(?<=file://))(?:{_USUAL_PATHS}|{here or '(?!)'})")
    for path in sorted(site.rglob("*")):
        name = path.relative_to(site).as_posix()
        if path.suffix not in _TEXT_FILES or name.startswith(("_static/", "_images/")):
            continue
        text = re.sub(r"base64,[^\"']+", "", path.read_text(encoding="utf-8"))
        if path.suffix == ".html":  # highlighting splits a path over several elements
            text = html.unescape(re.sub(r"</?span[^>]*>", "", text))
        yield from (Problem(name, "path", found) for found in _excerpts(local, text))
        if path.suffix == ".ipynb":
            for cell in nbformat.read(path, as_version=4).cells:
                prose = cell.source if cell.cell_type == "markdown" else ""
                for found in _excerpts(re.compile(_MYST), prose):
                    yield Problem(name, "markup", found)


def _excerpts(pattern: re.Pattern[str], text: str) -> list[str]:
    spans = [(max(m.start() - 20, 0), m.start() + 50) for m in pattern.finditer(text)]
    return [" ".join(text[start:end].split()) for start, end in spans]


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
