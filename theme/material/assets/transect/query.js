// Reading a search: the terms to look up, and the patterns that confirm and highlight a match.
// Terms are split exactly as in transect_site/pages/search/terms.py.
(() => {
  "use strict";

  const Transect = (window.Transect ??= {});
  const LONGEST_TERM = 32;
  const SHORTEST_PREFIX = 3;
  const UNSPACED =
    "\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17ff\\u3040-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af" +
    "\\uf900-\\ufaff\\uff66-\\uff9f\\u{20000}-\\u{3ffff}";
  const LETTER = `(?:(?![${UNSPACED}])[\\p{L}\\p{N}])`;
  const TOKEN = new RegExp(`(${LETTER}+)|[${UNSPACED}]+`, "gu");
  const [STARTS, ENDS] = [`^${LETTER}`, `${LETTER}$`].map((source) => new RegExp(source, "u"));

  function termsOf(text) {
    return [...text.toLowerCase().matchAll(TOKEN)].flatMap(([token, word]) => {
      const characters = [...token];
      if (word) return characters.slice(0, LONGEST_TERM).join("");
      return characters.length === 1 ? token : characters.slice(1).map((next, i) => characters[i] + next);
    });
  }

  /** A word, an identifier or a phrase. Unless it was quoted, its last word may go on. */
  function clause(text, quoted) {
    const terms = termsOf(text);
    const open = !quoted && ENDS.test(text) && [...terms.at(-1)].length >= SHORTEST_PREFIX;
    const literal = text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
    const before = STARTS.test(text) ? `(?<!${LETTER})` : "";
    const after = open ? `${LETTER}*` : ENDS.test(text) ? `(?!${LETTER})` : "";
    return {
      lookups: terms.map((term, i) => ({ term, prefix: open && i === terms.length - 1 })),
      pattern: new RegExp(before + literal + after, "iu"),
    };
  }

  /** Null if there is no word in it. Otherwise a match must have every clause. */
  function parse(query) {
    const clauses = [...(query ?? "").normalize("NFC").matchAll(/["“”]([^"“”]*)["“”]?|[^\s"“”]+/g)]
      .map(([whole, phrase]) => [phrase?.trim() ?? whole.replace(/\*+$/, ""), phrase !== undefined])
      .filter(([text]) => text)
      .map(([text, quoted]) => clause(text, quoted));
    const lookups = clauses.flatMap((one) => one.lookups);
    if (!lookups.length) return null;
    const any = new RegExp(clauses.map(({ pattern }) => pattern.source).join("|"), "giu");
    return { lookups, patterns: clauses.map(({ pattern }) => pattern), any };
  }

  /** Text as nodes, with each match in a <mark>. */
  function marked(text, query) {
    const nodes = [];
    let done = 0;
    for (const match of text.matchAll(query.any)) {
      const mark = Object.assign(document.createElement("mark"), { textContent: match[0] });
      nodes.push(text.slice(done, match.index), mark);
      done = match.index + match[0].length;
    }
    return [...nodes, text.slice(done)];
  }

  Transect.query = { parse, marked };
})();
