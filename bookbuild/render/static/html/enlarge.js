// What is too large for its box: cues that it scrolls, and a figure or a table over the whole window.
"use strict";
(() => {
  const WIDTH_SLACK = 1; // pixels by which content may exceed its box through rounding
  const HEIGHT_SLACK = 8; // a formula's descenders reach a little below its box

  const all = (selector) => [...document.querySelectorAll(selector)];

  function button(text, action) {
    const node = document.createElement("button");
    node.type = "button";
    node.textContent = text;
    node.addEventListener("click", action);
    return node;
  }

  // The enlarged copy looks like a new page, so it takes a step in the history, and Back closes it.
  function enlarge(original, name) {
    const dialog = document.createElement("dialog");
    const close = () => dialog.close();
    const view = document.createElement("div");
    view.tabIndex = 0;
    view.append(original.cloneNode(true));
    dialog.className = "book-enlarged";
    dialog.ariaLabel = name;
    dialog.append(button("Close", close), view);
    dialog.addEventListener("click", ({ target }) => {
      if (target.matches("img")) close();
    });
    dialog.addEventListener("close", () => {
      dialog.remove();
      if (history.state?.enlarged) history.back();
    });
    addEventListener("popstate", close, { once: true });
    history.pushState({ ...history.state, enlarged: true }, "");
    document.querySelector("article").append(dialog);
    dialog.showModal();
  }

  // book.css shows the cue only above a table that does scroll.
  function addCue(box) {
    const open = () => enlarge(box.querySelector("table"), "Enlarged table");
    const cue = document.createElement("div");
    cue.className = "book-tools book-cue";
    cue.append("This table scrolls sideways →", button("Fill the window", open));
    box.before(cue);
  }

  // Whatever scrolls sideways fades at the edge that hides something, and can take the focus.
  function markEdges(box) {
    const hiddenWidth = box.scrollWidth - box.clientWidth;
    const scrollsSideways = hiddenWidth > WIDTH_SLACK;
    const scrollsDown = box.scrollHeight - box.clientHeight > HEIGHT_SLACK;
    box.classList.toggle("book-scrolls", scrollsSideways);
    box.classList.toggle("book-cut", hiddenWidth - box.scrollLeft > WIDTH_SLACK);
    if (scrollsSideways || scrollsDown) box.tabIndex = 0;
    else box.removeAttribute("tabindex");
  }

  function watchEdges(boxes) {
    const sizes = new ResizeObserver((changes) => {
      for (const { target } of changes) markEdges(target);
    });
    for (const box of boxes) {
      sizes.observe(box);
      box.addEventListener("scroll", () => markEdges(box), { passive: true });
    }
    addEventListener("load", async () => {
      await window.MathJax?.startup?.promise;
      boxes.forEach(markEdges);
    });
  }

  const tables = all("article .pst-scrollable-table-container");
  tables.forEach(addCue);
  watchEdges([...tables, ...all("article div.math, article pre")]);
  for (const picture of all(".book-figure img.book-image")) {
    picture.addEventListener("click", () => enlarge(picture, "Enlarged figure"));
  }
})();
