// Small repairs to sphinx-book-theme.
"use strict";
(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];

  // Two buttons have names that differ from their words, which defeats voice control.
  all(".search-button-field").forEach((button) => button.removeAttribute("aria-label"));
  all(".theme-switch-button title").forEach((title) => title.remove());
  all(".theme-switch-button [title]").forEach((icon) => icon.removeAttribute("title"));

  // The copy button works through a hidden text field, which takes the focus with it.
  document.addEventListener("click", ({ target }) => {
    target.closest(".copybtn")?.focus({ preventScroll: true });
  });

  // On a phone each sidebar is a drawer, which would stay open over the place that a link names.
  for (const drawer of all("#pst-primary-sidebar-modal, #pst-secondary-sidebar-modal")) {
    drawer.addEventListener("click", ({ target }) => {
      if (target.closest("a[href]")) drawer.close();
    });
  }
})();
