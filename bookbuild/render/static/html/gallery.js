// The gallery's filter. Its state is in the address, so that Back and a shared link keep it.
// Figures stand on a shelf for each chapter, until words are typed: then the best come first.
/* global BookWords */
"use strict";
(() => {
  const WEIGHTS = { title: 3, chapter: 2, caption: 1, background: 0.3 };
  const STATEMENT_LIST = /([A-Z][a-z]+?)s?((?:\W+(?:and )?\w+\.\d+)+)/g;
  const FORM = `
    <label>Words <input name="words" type="search" placeholder="sampling rates"></label>
    <label>Statement <select name="statement"><option value="">Any</select></label>
    <label>Kind <select name="kind">
      <option value="">Any<option value="headline">Headline
      <option value="live">Live<option value="slide">With a slide
    </select></label>
    <output></output>`;

  const all = (selector, root = document) => [...root.querySelectorAll(selector)];

  // "Theorems 3.4 and 3.9, Lemma B.6" names three statements.
  function statementsIn(result) {
    const statements = [];
    for (const [, kind, list] of result.matchAll(STATEMENT_LIST)) {
      if (kind === "Equation") continue;
      for (const number of list.match(/\w+\.\d+/g)) statements.push(`${kind} ${number}`);
    }
    return statements;
  }

  // bookbuild/render/gallery.py writes the fields of WEIGHTS into each card.
  function readCard(node) {
    const words = JSON.parse(node.querySelector("[data-words]").dataset.words);
    const number = node.querySelector("p a").textContent;
    return {
      ...words,
      title: `${number} ${words.title}`,
      node,
      home: node.parentElement,
      statements: statementsIn(node.querySelector(".book-result").textContent),
      kinds: all(".book-kind", node).map((tag) => tag.textContent),
    };
  }

  function makeForm(cards) {
    const form = document.createElement("form");
    form.className = "book-filter";
    form.role = "search";
    form.autocomplete = "off"; // the address fills it in, and the browser must not
    form.innerHTML = FORM;
    const number = (statement) => statement.split(" ")[1];
    const statements = [...new Set(cards.flatMap((card) => card.statements))];
    statements.sort((a, b) => number(a).localeCompare(number(b), "en", { numeric: true }));
    form.elements.statement.append(...statements.map((statement) => new Option(statement)));
    return form;
  }

  const contents = document.querySelector(".book-gallery-contents");
  const cards = all(".book-thumbnail").map(readCard);
  const index = new BookWords.Index(cards, WEIGHTS);
  const form = makeForm(cards);
  const fields = all("[name]", form);
  const ranking = document.createElement("div");
  ranking.className = "book-gallery";

  function show() {
    const { words, statement, kind } = Object.fromEntries(new FormData(form));
    const ranked = BookWords.split(words).length > 0;
    const candidates = ranked ? index.find(words).map(({ text }) => text) : cards;
    const chosen = candidates
      .filter((card) => !statement || card.statements.includes(statement))
      .filter((card) => !kind || card.kinds.includes(kind));

    for (const card of cards) {
      card.node.hidden = !chosen.includes(card);
      card.home.append(card.node);
    }
    if (ranked) ranking.append(...chosen.map((card) => card.node));

    // Without a filter, the shelf of a chapter that did not run stays, to say so.
    const filtered = ranked || statement !== "" || kind !== "";
    for (const shelf of all(".book-shelf")) {
      shelf.hidden = filtered && !shelf.querySelector(".book-thumbnail:not([hidden])");
      const entries = all(`li:has(a[href="#${shelf.id}"])`); // above the shelves, and in the sidebar
      for (const entry of entries) entry.hidden = shelf.hidden;
    }
    form.querySelector("output").value = `Showing ${chosen.length} of ${cards.length} figures.`;
  }

  function readAddress() {
    const given = new URLSearchParams(location.search);
    for (const field of fields) field.value = given.get(field.name) ?? "";
    show();
  }

  function writeAddress() {
    const filled = fields.filter((field) => field.value);
    const address = new URL(location);
    address.search = new URLSearchParams(filled.map(({ name, value }) => [name, value]));
    history.replaceState(history.state, "", address);
  }

  form.addEventListener("input", show);
  form.addEventListener("input", writeAddress);
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("popstate", readAddress);
  contents.before(form, ranking);
  readAddress();
})();
