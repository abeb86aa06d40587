// Finding texts by their words, for the search page and the gallery. MiniSearch keeps the index and
// ranks the matches. The English stemmer and stop words are those of Sphinx's language_data.js.
/* global MiniSearch, Stemmer, stopwords */
"use strict";
window.BookWords = (() => {
  // In the order of Unicode, which has a final sigma before the usual one.
  const GREEK = `alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi
    rho sigma sigma tau upsilon phi chi psi omega`.split(/\s+/);
  const TEX_FONT = /\\(?:math[a-z]+|operatorname|text)\b/g;
  const SUBSCRIPT = /\b([a-z])\}?_\{?(\d)\b/g;
  const CHAPTER = /\bch(?:apter|\.)?\s*0?(\d+)\b/g;
  const WORD = /\w+\.\d+|[\p{L}\d]+/gu; // "3.10" and "B.6" are one word each
  const SHORTEST_PREFIX = 3; // a shorter word begins too many others
  const MISTYPED_SHARE = 0.2; // of a word's letters

  // Sphinx's list lacks the words that a question begins with.
  const IGNORED = new Set([
    ...stopwords,
    ..."can do does how i my what where which why".split(" "),
  ]);

  const stemmer = new Stemmer();
  const stems = new Map(); // the stemmer is slow, and the book repeats its words

  // "Hölder" becomes "holder", and "W₁" becomes "w1".
  function fold(text) {
    return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  }

  function greekName(letter) {
    return GREEK[letter.charCodeAt(0) - "α".charCodeAt(0)];
  }

  // The words of a text. A symbol gives the same word whether it is typed, named or in TeX.
  function split(text) {
    const plain = fold(text)
      .replace(TEX_FONT, " ")
      .replaceAll("\\var", "\\")
      .replace(/[α-ω]/g, (letter) => ` ${greekName(letter)} `)
      .replace(SUBSCRIPT, "$1$2")
      .replace(CHAPTER, "chapter$1");
    const words = plain.match(WORD) ?? [];
    return words.filter((word) => !IGNORED.has(word));
  }

  function stem(word) {
    if (!stems.has(word)) stems.set(word, stemmer.stemWord(word));
    return stems.get(word);
  }

  // The whole word is kept beside its stem, so that the half-typed "sampli" finds "sampling".
  function forms(word) {
    return [...new Set([word, stem(word)])];
  }

  // A number must match exactly: "3.1" does not find "3.10".
  function mayMatchLoosely(term) {
    return term.length >= SHORTEST_PREFIX && !/\d/.test(term);
  }

  class Index {
    // A text is an object, such as a passage or a card. `weights` has a weight for each of its fields
    // that is searched. The text as a whole may have a `weight` too.
    constructor(texts, weights) {
      this.texts = texts;
      this.engine = new MiniSearch({
        fields: Object.keys(weights),
        tokenize: split,
        processTerm: forms,
        searchOptions: {
          processTerm: stem,
          prefix: mayMatchLoosely,
          boost: weights,
          boostDocument: (id) => texts[id].weight ?? 1,
        },
      });
      this.engine.addAll(texts.map((text, id) => ({ ...text, id })));
    }

    // Each match is a text and the terms of it that matched. Those with the most words of the query
    // come first, and one that has at most half as many as the best is left out.
    find(query) {
      let results = this.engine.search(query);
      if (!results.length) {
        const fuzzy = (term) => (mayMatchLoosely(term) ? MISTYPED_SHARE : false);
        results = this.engine.search(query, { fuzzy });
      }
      const count = (result) => result.queryTerms.length;
      const most = Math.max(...results.map(count));
      return results
        .filter((result) => count(result) > most / 2)
        .sort((a, b) => count(b) - count(a) || b.score - a.score)
        .map(({ id, terms }) => ({ text: this.texts[id], terms }));
    }
  }

  // Whether a piece of text has any of the terms of a match.
  function hasAny(text, terms) {
    return split(text)
      .flatMap(forms)
      .some((form) => terms.includes(form));
  }

  return { Index, fold, hasAny, split };
})();
