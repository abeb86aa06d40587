// Keep the reader's place. A link unfolds its target, and Back returns to the same folds and line.
// This script runs before the page is shown, so that it sees a reader who scrolls during the load.
"use strict";
(() => {
  // Formulas and charts change the page's height as they are drawn. So a place is not a pixel, but
  // one of these marks and its distance from the top of the window.
  const MARKS = "article :is(h1, h2, h3, p, pre, summary, dt, figure)";
  const READERS_INPUT = ["wheel", "touchstart", "pointerdown", "keydown"];
  const REST = 200; // milliseconds without scrolling, after which the place is noted

  const all = (selector) => [...document.querySelectorAll(selector)];
  const topOf = (node) => node.getBoundingClientRect().top;
  const isShown = (node) => node.checkVisibility?.() ?? true;
  const listen = (type, action) => addEventListener(type, action, { capture: true, passive: true });

  let touched = false; // whether the reader has used a finger, a mouse or a key
  let settled = false; // whether the place is now the reader's to choose, and not ours
  let timer;

  function remember() {
    clearTimeout(timer);
    if (!settled) return;
    const marks = all(MARKS);
    const mark = marks.findIndex((node) => isShown(node) && topOf(node) >= 0);
    const offset = mark < 0 ? -scrollY : topOf(marks[mark]);
    const open = all("article details").map((fold) => fold.open);
    history.replaceState({ ...history.state, place: { open, mark, offset } }, "");
  }

  function rememberSoon() {
    clearTimeout(timer);
    timer = setTimeout(remember, REST);
  }

  function restore({ open, mark, offset }) {
    all("article details").forEach((fold, index) => (fold.open = open[index]));
    const node = all(MARKS)[mark];
    const top = node ? topOf(node) + scrollY : 0;
    scrollTo({ top: top - offset, behavior: "instant" });
  }

  function targetOf(hash) {
    return document.getElementById(decodeURIComponent(hash.slice(1)));
  }

  function unfold(target) {
    for (const fold of all("article details")) {
      if (fold.contains(target)) fold.open = true;
    }
  }

  // Go where the reader was, or where the address points, unless the reader has scrolled on.
  function arrive() {
    if (settled) return;
    if (history.state?.place) restore(history.state.place);
    else targetOf(location.hash)?.scrollIntoView({ behavior: "instant" });
  }

  async function arriveOnceDrawn() {
    arrive();
    await window.MathJax?.startup?.promise;
    await Promise.allSettled(all(".book-chart").map((chart) => chart.drawn));
    arrive();
    settled = true;
  }

  // Once the last script has run, the browser jumps to the anchor, wherever the reader is by then.
  // This takes the reader back before the jump is drawn.
  function undoLateJump() {
    if (!settled) return;
    remember();
    const { place } = history.state;
    requestAnimationFrame(() => restore(place));
  }

  function onBackOrForward({ state }) {
    if (state?.place) restore(state.place);
    else unfold(targetOf(location.hash));
  }

  // Any click may add a step to the history: a link does, and so does enlarging a figure.
  function onClick({ target }) {
    settled = true;
    remember();
    const link = target.closest("a[href]");
    if (link?.hash && link.pathname === location.pathname) unfold(targetOf(link.hash));
  }

  // The page also scrolls by itself while it loads, so a scroll alone is not the reader's.
  for (const type of READERS_INPUT) listen(type, () => (touched = true));
  listen("scroll", () => (settled ||= touched));

  // This runs as soon as the text is there. A browser itself would first wait for MathJax to load.
  function start() {
    if (document.getElementById("search-results")) return;
    history.scrollRestoration = "manual";
    unfold(targetOf(location.hash));
    arrive();
    addEventListener("DOMContentLoaded", undoLateJump);
    addEventListener("pageshow", arriveOnceDrawn);
    addEventListener("pagehide", () => {
      touched = false; // the browser may keep this page, and show it again
      settled = false;
    });
    // After the gallery's listener, so that its figures are filtered before a place is sought.
    addEventListener("DOMContentLoaded", () => addEventListener("popstate", onBackOrForward));
    listen("click", onClick);
    listen("scroll", rememberSoon);
    listen("toggle", rememberSoon);
  }
  document.addEventListener("readystatechange", start, { once: true });
})();
