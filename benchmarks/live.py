"""How long the live figures of the built book take to answer a control."""

from pathlib import Path
from typing import Any

from .measure import Case, Measurement

SITE = Path("_build/html")
MOVES = 10

# Each move goes to the other end of the slider, and is over when the next frame is painted.
_MOVE = """async (input, moves) => {
  for (let move = 0; move < moves; move++) {
    input.value = move % 2 ? input.min : input.max;
    input.dispatchEvent(new Event("input"));
    await input.closest(".book-chart").drawn;
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  }
}"""


class Redraw(Case):
    """The browser's CPU time for one move, for the slowest slider of any live figure."""

    one_core = False

    def measure(self, with_peers: bool) -> Measurement:
        from bookbuild.render import check

        pages = [page for page in check.pages(SITE) if _has_chart(page)]
        if not pages:
            raise SystemExit("The group `live` needs a built book: run `make book` first.")
        seconds: dict[str, float] = {}
        with check.open_browser() as browser:
            tab = browser.new_page()
            session = tab.context.new_cdp_session(tab)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            for page in pages:
                seconds |= _time_sliders(page, tab, session)
        slowest = max(seconds, key=lambda name: seconds[name])
        work = f"Redrawing a live figure, the slowest of {len(seconds)} sliders"
        return Measurement(work, seconds[slowest], note=slowest)


def _has_chart(page: Path) -> bool:
    return 'class="book-chart"' in page.read_text("utf-8")


def _time_sliders(page: Path, tab: Any, session: Any) -> dict[str, float]:
    """The seconds that a move takes, for each slider on the page."""
    tab.goto(page.resolve().as_uri(), timeout=0)
    tab.evaluate("() => window.MathJax?.startup?.promise?.then(() => {})")
    tab.wait_for_selector(".book-chart[data-ready]")
    seconds = {}
    for slider in tab.locator('.book-chart input[type="range"]').all():
        slider.scroll_into_view_if_needed()
        start = _busy_seconds(session)
        slider.evaluate(_MOVE, MOVES)
        name = f"{page.stem}, {slider.get_attribute('name')}"
        seconds[name] = (_busy_seconds(session) - start) / MOVES
    return seconds


def _busy_seconds(session: Any) -> float:
    """The CPU time that the tab has used so far."""
    metrics = session.send("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
