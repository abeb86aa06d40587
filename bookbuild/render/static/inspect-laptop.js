// What bookbuild.render.check asks about a page on a laptop. The file is one function expression.
async () => {
  const GLIMPSE = 60; // pixels of a picture that must show; anything less tall is not a picture
  const all = (selector) => [...document.querySelectorAll(selector)];
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const load = (image) => Object.assign(image, { loading: "eager" }).decode();
  // Turn transitions off: colours and widths are read right after a change of theme or of screen.
  const noTransitions = document.head.appendChild(document.createElement("style"));
  noTransitions.textContent = "*, ::before, ::after { transition: none !important }";
  await window.MathJax?.startup?.promise;
  await Promise.all(all(".book-chart").map((chart) => chart.drawn));
  await Promise.allSettled([...document.images].map(load));
  await frame();

  // How far down the page the first picture begins, if there is one. The notices of a run that is
  // not the published one do not count.
  function firstPictureTop() {
    const notices = all(".bd-header-announcement, .book-warning");
    notices.forEach((notice) => notice.style.setProperty("display", "none", "important"));
    const boxes = all(".book-figure :is(img, svg, canvas)").map((n) => n.getBoundingClientRect());
    const first = boxes.find(({ height }) => height > GLIMPSE);
    const top = first && Math.round(first.top + scrollY);
    notices.forEach((notice) => notice.style.removeProperty("display"));
    return top;
  }

  function openingProblems() {
    const isChapter = /\/\d\d-[^/]*$/.test(location.pathname);
    const isLedgerOrAbsent = all(".book-statement, .book-not-run").length > 0;
    if (!isChapter || isLedgerOrAbsent) return [];
    const top = firstPictureTop();
    if (top === undefined) {
      // A chapter that shows code and draws nothing, as the methods do, is about its code.
      const isAboutCode = all(".cell_input").length > 0 && all(".tag_draw").length === 0;
      return isAboutCode ? [] : ["the chapter has no picture"];
    }
    return top > innerHeight - GLIMPSE ? [`the first picture begins ${top} pixels down`] : [];
  }

  function codeProblems() {
    const longest = (text) => text.split("\n").reduce((a, b) => (b.length > a.length ? b : a));
    return all(".cell_input pre")
      .filter((pre) => !pre.closest(".book-code"))
      .filter((pre) => pre.scrollWidth > pre.clientWidth + 1)
      .map((pre) => `a line does not fit its box: ${longest(pre.textContent).trim()}`);
  }

  const opening = openingProblems();
  all("details").forEach((fold) => (fold.open = true));
  await frame();
  return { opening, code: codeProblems() };
}
