// Paper gets the proofs, the solutions and their programs, in the light theme. See also print.css.
"use strict";

addEventListener("beforeprint", () => {
  const printed = "details:is(.book-box:not(.screen-only), .book-solution)";
  const shut = document.querySelectorAll(`${printed}:not([open])`);
  const { dataset } = document.documentElement;
  const theme = dataset.theme;

  shut.forEach((fold) => (fold.open = true));
  dataset.theme = "light";

  function restore() {
    shut.forEach((fold) => (fold.open = false));
    dataset.theme = theme;
  }
  addEventListener("afterprint", restore, { once: true });
});
