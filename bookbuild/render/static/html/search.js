// The search page. The place that defines what was asked for comes first, and then the passages
// that have its words. bookbuild/render/search.py writes BOOK_PAGES, and Sphinx calls Search.query.
/* global BOOK_PAGES, BookWords, Search */
"use strict";
(() => {
  const WEIGHTS = { title: 3, text: 1, code: 0.5 };
  const OPENING_WEIGHT = 3; // a page that is about a word comes before a passage that uses it
  const PASSAGES_PER_PAGE = 3; // or one chapter would crowd out the rest
  const EXCERPT_WORDS = 40;
  const WORDS_BEFORE_MATCH = 12;

  // The kind of a numbered thing, whole or cut short. The word runs to its last letter, except that
  // a letter between "lemma" or "-tion" and a digit is the section: "lemmab6" is Lemma B.6.
  const KIND =
    /\b(thm|theor|prop|lem|cor(?!r)|fig|rem|eq)[a-z]*?(?:(?=[a-z]\W?\d)(?<=lemma|tion)|(?![a-z]))/;
  // Its section and number, as people type them: "B.6", "b6", "B 6", "3,9" or "3-9".
  const NUMBER = /^\W*(?:([a-z]|\d\d?(?=\D+\d)|\d)[\s.,_-]*)?(\d+)\b/;
  const PROOF_OF = /^proofs?(?: of)?|(?:['’]s)? proof$/;
  const ANY_STATEMENT = "Theorem|Proposition|Lemma|Corollar";
  const WORD_OR_FORMULA = /(?:\\\(.*?\\\)|\S)+/g;

  // A place has an anchor, a title and a text, and here it also gets its page.
  function placesOf(kind) {
    return Object.entries(BOOK_PAGES).flatMap(([name, page]) =>
      page[kind].map((place) => ({ ...place, page: name, pageTitle: page.title })),
    );
  }
  const definitions = placesOf("definitions");
  const passages = placesOf("passages");
  let wordIndex; // made when it is first needed, which for a numbered statement is never

  // "\mathsf W_1", "W₁" and "W1" are one name.
  function bare(name) {
    return name.normalize("NFKC").replace(/[\s\\_^{}$-]/g, "");
  }

  // The places that have this name, from the surest kind of match to the least sure. Within a
  // kind, a place's first name beats its later ones, so mfcore.w1 comes before precise.w1.
  function named(query) {
    const name = query.replace(/\(\)$/, "");
    const asTyped = (text) => text;
    const inAnyCase = (text) => BookWords.fold(bare(text));
    const among = (places, spelling) =>
      places
        .map((place) => ({ place, rank: place.names.map(spelling).indexOf(spelling(name)) }))
        .filter(({ rank }) => rank >= 0)
        .sort((a, b) => a.rank - b.rank)
        .map(({ place }) => place);
    const ofKind = (kind) => definitions.filter((place) => place.kind === kind);
    return [
      ...among(ofKind("function"), asTyped),
      ...among(ofKind("member"), asTyped),
      ...among(definitions, bare),
      ...among(definitions, inAnyCase),
    ];
  }

  // The passages whose titles mention a numbered thing, and then the first in each other page.
  function mentions(kinds, label) {
    const earlierInList = "(?:\\w+\\.\\d+\\W+(?:and |to )?)*";
    const number = label.replace(".", "\\.");
    const mention = new RegExp(`(?:${kinds})\\w*\\s${earlierInList}${number}(?!\\d)`, "i");
    const found = passages.filter((place) => mention.test(place.title));
    for (const place of passages) {
      const pageIsNew = !found.some(({ page }) => page === place.page);
      if (pageIsNew && mention.test(place.text)) found.push(place);
    }
    return found;
  }

  // "Proof of lemma B6" gives the kind "lem" and the label "b.6". A number alone has no kind.
  function parseNumbered(query) {
    const typed = query.toLowerCase().replace(PROOF_OF, "");
    const kindMatch = KIND.exec(typed);
    const rest = kindMatch ? typed.slice(kindMatch.index + kindMatch[0].length) : typed;
    const numberMatch = NUMBER.exec(rest);
    if (!numberMatch) return null;
    const [whole, section, number] = numberMatch;
    if (!kindMatch && whole !== rest) return null;
    return {
      kind: kindMatch?.[1],
      label: section ? `${section}.${number}` : number,
      wantsProof: /\bpro(?:of|ve)/i.test(query),
    };
  }

  function numberedPlaces({ kind, label, wantsProof }) {
    if (kind === "fig") return named(`Figure ${label}`);
    if (kind === "rem" || kind === "eq") return mentions(kind, label);
    const proofs = wantsProof ? named(`Proof ${label}`) : [];
    return [...proofs, ...named(label), ...mentions(ANY_STATEMENT, label)];
  }

  function makeIndex() {
    const weighted = passages.map((place) => {
      const opensPage = place.title === place.pageTitle;
      return { ...place, weight: opensPage ? OPENING_WEIGHT : 1 };
    });
    return new BookWords.Index(weighted, WEIGHTS);
  }

  // A hit is a place, and the terms to highlight in it.
  function byWords(query) {
    wordIndex ??= makeIndex();
    const hits = [];
    for (const { text: place, terms } of wordIndex.find(query)) {
      const fromPage = hits.filter((hit) => hit.place.page === place.page);
      if (fromPage.length < PASSAGES_PER_PAGE) hits.push({ place, terms });
    }
    return hits;
  }

  function hitsFor(query) {
    const numbered = parseNumbered(query);
    if (numbered) {
      const places = numberedPlaces(numbered);
      // If the book has no Lemma B.99, other lemmas are no answer. But "w1" may be a name.
      const unmistakable = numbered.kind && numbered.label.includes(".");
      if (places.length || unmistakable) {
        return places.map((place) => ({ place, terms: [numbered.label] }));
      }
    }
    const terms = BookWords.split(query);
    return [...named(query).map((place) => ({ place, terms })), ...byWords(query)];
  }

  function address({ page, anchor }) {
    return `${page}.html#${anchor}`;
  }

  function withoutRepeats(hits) {
    const addresses = hits.map(({ place }) => address(place));
    return hits.filter((_, index) => addresses.indexOf(addresses[index]) === index);
  }

  function element(tag, className, ...content) {
    const node = document.createElement(tag);
    node.className = className;
    node.append(...content);
    return node;
  }

  // The words around the first match, which is in the passage's code if its text has none.
  function excerpt({ text, code = "" }, terms) {
    const matches = (piece) => BookWords.hasAny(piece, terms);
    const source = !matches(text) && matches(code) ? code : text;
    const words = source.match(WORD_OR_FORMULA) ?? [];
    const first = words.findIndex(matches);
    const showsFromTheStart = first < EXCERPT_WORDS - WORDS_BEFORE_MATCH;
    const start = showsFromTheStart ? 0 : first - WORDS_BEFORE_MATCH;
    const end = start + EXCERPT_WORDS;

    const paragraph = element("p", "context");
    if (start > 0) paragraph.append("… ");
    for (const word of words.slice(start, end)) {
      paragraph.append(matches(word) ? element("span", "highlighted", word) : word, " ");
    }
    if (end < words.length) paragraph.append("…");
    return paragraph;
  }

  function listItem({ place, terms }) {
    const link = element("a", "", place.title || place.pageTitle);
    link.href = address(place);
    const item = element("li", "", link, " ");
    if (link.textContent !== place.pageTitle) {
      item.append(element("span", "book-where", place.pageTitle));
    }
    item.append(excerpt(place, terms));
    return item;
  }

  Search.query = async (typed) => {
    const unquoted = typed.replace(/^[\s"“#]+|[\s"”.,;:?]+$/g, "");
    const hits = withoutRepeats(hitsFor(unquoted.replace(/\s+/g, " ")));
    Search.output.append(...hits.map(listItem));
    Search.stopPulse();
    Search.title.textContent = "Search results";
    Search.status.textContent = hits.length ? `Places found: ${hits.length}.` : "Nothing matches.";
    await window.MathJax?.startup?.promise;
    await window.MathJax?.typesetPromise?.([Search.output]);
  };
})();
