"""The book in Firefox and in WebKit, from its folder and from a server on this machine.

Playwright drives only its own builds of these two, so Marionette and Selenium drive Debian's.
"""

import functools
import http.server
import os
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
from marionette_driver.marionette import Marionette
from selenium import webdriver
from selenium.common.exceptions import NoSuchFrameException

PATIENCE = 180  # seconds, for a busy machine


def program(name):
    return shutil.which(name) or pytest.fail(f"needs {name}, which .ci/run installs")


@contextmanager
def firefox(home):
    driver = Marionette(
        bin=program("firefox-esr"),
        headless=True,
        gecko_log="-",
        port=0,
        workspace=str(home),
        startup_timeout=PATIENCE,
        prefs={"browser.download.folderList": 2, "browser.download.dir": str(home / "saved")},
    )
    try:
        driver.start_session({"timeouts": {"script": 1000 * PATIENCE}})
        yield driver, driver.navigate, functools.partial(driver.execute_script, sandbox=None)
    finally:
        driver.cleanup()


@contextmanager
def webkit(home):
    (home / "user-dirs.dirs").write_text(f'XDG_DOWNLOAD_DIR="{home / "saved"}"\n')
    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1280x1024x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            settings = {"DISPLAY": f":{screen.stdout.readline().strip()}", "GDK_BACKEND": "x11"}
            settings |= {"HOME": str(home), "XDG_CONFIG_HOME": str(home)}
            service = webdriver.WebKitGTKService(
                program("WebKitWebDriver"), env=os.environ | settings
            )
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
                driver.set_script_timeout(PATIENCE)
                yield driver, driver.get, driver.execute_script
        finally:
            screen.terminate()


class Browser:
    def __init__(self, book, home, driver, go, run):
        self.book, self.saved, self.driver, self.go, self.run = (
            book,
            home / "saved",
            driver,
            go,
            run,
        )

    def ask(self, function):
        return self.run(f"return ({function})()")

    def open(self, address):
        self.go(address)
        self.ask(self.book.settled)

    def find(self, selector):
        """The element, once it is there, brought to the middle of the window."""
        wait(lambda: self.driver.find_elements("css selector", selector), selector)
        self.run(f"document.querySelector(`{selector}`).scrollIntoView({MIDDLE})")
        return self.driver.find_element("css selector", selector)

    def has_loaded(self, ending):
        loaded = f"() => location.href.endsWith('{ending}') && document.readyState == 'complete'"
        try:
            return self.ask(loaded)
        except NoSuchFrameException:  # WebKit left the old page while it was being asked
            return False

    def follow(self, selector, ending):
        self.find(selector).click()
        wait(lambda: self.has_loaded(ending), ending)
        self.ask(self.book.settled)
        return self.ask(self.book.arrival)


MIDDLE = "{block: 'center', behavior: 'instant'}"


def wait(condition, what):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end, f"waited in vain for {what}"
        time.sleep(0.2)


@pytest.fixture(scope="module", params=[firefox, webkit])
def browser(request, book, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "saved").mkdir()
    with request.param(home) as parts:
        yield Browser(book, home, *parts)


@pytest.fixture(scope="module")
def server(book):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=book.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(params=["folder", "server"])
def top(request, book, server):
    return server if request.param == "server" else book.folder.as_uri()


def test_maths_is_typeset_and_a_statements_link_lands(browser, top):
    browser.open(f"{top}/chapters/00-tour.html")
    formulas = browser.ask("""() => [...document.querySelectorAll("article p > .math")]
        .filter((math) => !math.closest("details"))
        .map((math) => math.querySelector("svg")?.getBoundingClientRect().width > 3)""")
    assert len(formulas) > 20 and all(formulas)
    assert not browser.ask("() => document.querySelectorAll('[data-mjx-error]').length")
    seen = browser.follow('td a[href$="#lemma-b-20"]', "#lemma-b-20")
    text = seen.pop("text")
    assert "Lemma B.20" in text and "Verdict" in text
    assert seen == {"at_top": True, "marked": True, "typeset": True}


def test_live_figure_answers_its_slider_and_resets(browser, top):
    browser.open(f"{top}/chapters/index.html")
    picture = """async () => {
      await document.querySelector(".book-chart").drawn;
      return [...document.querySelectorAll(".book-plot .role-mark path")]
        .map((mark) => mark.getAttribute("d") + mark.getAttribute("transform")).sort();
    }"""
    opening = browser.ask(picture)
    assert len(opening) > 100 and browser.find(".book-plot svg").rect["height"] > 200
    assert not browser.find(".book-live img").is_displayed()
    browser.find(".book-control input").send_keys(webdriver.Keys.END)
    assert browser.ask(picture) != opening
    browser.find(".book-reset").click()
    assert browser.ask(picture) == opening


def test_search_leads_to_a_figure(browser, top):
    browser.open(f"{top}/search.html?q=logarithm")
    assert browser.find("#search-results li .highlighted").text.lower().count("logarithm")
    browser.open(f"{top}/search.html?q=Fig+4.2")
    first = browser.find("#search-results li > a")
    seen = browser.follow("#search-results li > a", "#" + first.get_attribute("href").split("#")[1])
    assert seen["at_top"] and "Figure 4.2" in seen["text"]


def test_gallery_is_filtered(browser, top):
    browser.open(f"{top}/chapters/gallery.html")
    browser.find(".book-filter input").send_keys("modulus")
    assert browser.find('.book-thumbnail:has([href$="#fig-holder-modulus"])').is_displayed()
    assert not browser.find('.book-thumbnail:has([href$="#fig-attention-live"])').is_displayed()


def test_notebook_is_saved_whole(book, browser, top):
    name = "01-attention.ipynb"
    saved, original = browser.saved / name, (book.folder / "notebooks" / name).read_bytes()
    saved.unlink(missing_ok=True)
    browser.open(f"{top}/chapters/01-attention.html")
    browser.find(f'a[download][href$="{name}"]').click()
    wait(lambda: saved.exists() and saved.read_bytes() == original, name)
