// The rows of links under a figure and a chapter's title: copying, saving, and the arrow keys.
"use strict";
(() => {
  const NOTICE_TIME = 2000; // milliseconds for which a button says "Copied"
  const ARROW_STEPS = { ArrowLeft: -1, ArrowRight: 1 };
  const TEXT_DOWNLOAD = 'a[download]:is([href$=".ipynb"], [href$=".bib"])';

  const all = (selector, root = document) => [...root.querySelectorAll(selector)];

  async function copy(button) {
    const block = button.parentElement.querySelector("pre");
    let copied = true;
    try {
      await navigator.clipboard.writeText(block.textContent);
    } catch {
      // Pages served over plain HTTP have no clipboard API.
      getSelection().selectAllChildren(block);
      copied = document.execCommand("copy");
    }
    button.textContent = copied ? "Copied" : "Selected: copy it with the keyboard";
    setTimeout(() => (button.textContent = "Copy"), NOTICE_TIME);
  }

  // In a folder, a browser ignores "download" and shows a notebook as raw text. So the build writes
  // each notebook and BibTeX file as a script too, which hands its text to `script.save`.
  function saveFromFolder(link) {
    const script = document.createElement("script");
    script.src = `${link.href}.js`;
    script.onerror = () => location.assign(link.href);
    script.save = (text) => {
      const saver = document.createElement("a");
      // Not a blob, which WebKitGTK does not save.
      saver.href = `data:application/octet-stream,${encodeURIComponent(text)}`;
      saver.download = link.pathname.split("/").pop();
      saver.click();
      script.remove();
    };
    document.head.append(script);
  }

  // The row under a figure is one tab stop, and the arrow keys move along it.
  function makeToolbar(row) {
    const items = all(":scope > a, :scope > details > summary", row);
    const choose = (chosen) => items.forEach((item) => (item.tabIndex = item === chosen ? 0 : -1));
    row.role = "toolbar";
    row.ariaLabel = "Files and citation of the figure";
    row.addEventListener("keydown", (event) => {
      const step = ARROW_STEPS[event.key];
      const isBrowsersShortcut = event.altKey || event.metaKey;
      if (!step || isBrowsersShortcut || !items.includes(event.target)) return;
      const next = items.at((items.indexOf(event.target) + step) % items.length);
      event.preventDefault();
      choose(next);
      next.focus();
    });
    choose(items[0]);
  }

  all(".book-figure + .book-tools").forEach(makeToolbar);
  for (const button of all(".book-copy")) button.addEventListener("click", () => copy(button));
  if (location.protocol === "file:") {
    for (const link of all(`.book-tools ${TEXT_DOWNLOAD}`)) {
      link.addEventListener("click", (event) => {
        event.preventDefault();
        saveFromFolder(link);
      });
    }
  }
})();
