// Searching the index that transect_site/pages/search writes. Nothing is loaded until a search runs.
(() => {
  "use strict";

  const MOST_FILES_KEPT = 200;
  const loads = new Map();

  // Each file of the index is a script that calls this, since file:// allows no fetch.
  Transect.searchData = (packed) => (document.currentScript.packed = packed);

  async function unpack(url) {
    const { packed } = await Transect.page.loadScript(url);
    const binary = atob(packed);
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i); // Uint8Array.from is far slower.
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    return JSON.parse(await new Response(stream).text());
  }

  function load(folder, name) {
    const url = new URL(`${folder}${name}.js`, Transect.page.root).href;
    if (name.startsWith("text-")) return unpack(url); // Too large to keep them all.
    if (!loads.has(url)) loads.set(url, unpack(url));
    const loaded = loads.get(url);
    if (loads.size > MOST_FILES_KEPT) loads.delete(loads.keys().next().value);
    return loaded;
  }

  /** The index is sorted by code point, and JavaScript compares by UTF-16 unit. */
  const sortable = (term) => [...term].map((c) => c.codePointAt(0).toString(16).padStart(6, "0")).join("");

  /** The documents or runs that hold a term, or for half the score any term that starts so. */
  async function holders(folder, { term, prefix }) {
    const { firsts } = await load(folder, "index");
    const matches = (other) => (prefix ? other.startsWith(term) : other === term);
    const key = sortable(term);
    const home = firsts.findLastIndex((first) => sortable(first) <= key);
    const shards = firsts.flatMap((first, n) => (n === home || matches(first) ? load(folder, `terms-${n}`) : []));
    const numbers = new Map();
    for (const { terms, counts, gaps, scores } of await Promise.all(shards)) {
      let start = 0;
      terms.split(" ").forEach((other, n) => {
        let number = 0;
        const end = matches(other) ? start + counts[n] : start;
        for (let i = start; i < end; i++) {
          number += gaps[i];
          numbers.set(number, Math.max(numbers.get(number) ?? 0, other === term ? scores[i] : scores[i] / 2));
        }
        start += counts[n];
      });
    }
    return numbers;
  }

  /** The numbers of the documents or runs that hold all of a query's terms. The weakest term ranks them. */
  async function candidates(folder, { lookups }) {
    const held = await Promise.all(lookups.map((lookup) => holders(folder, lookup)));
    const scored = [...held[0].keys()].map((number) => [number, Math.min(...held.map((scores) => scores.get(number) ?? 0))]);
    const ranked = scored.filter(([, score]) => score).sort((a, b) => b[1] - a[1] || a[0] - b[0]);
    return ranked.map(([number]) => number);
  }

  function allowed(facets, number, { lane, phase, tool, kind }) {
    const own = facets.lane[number];
    return (
      // A lane's name without its number takes all the lanes of that agent.
      (!lane || own === lane || own.replace(/-\d+$/, "") === lane) &&
      (!phase || facets.phase[number] === phase) &&
      (!tool || facets.tool[number].includes(tool)) &&
      (!kind || facets.kind[number].includes(kind))
    );
  }

  /** Yield one collection's matches, best first. */
  async function* inCollection(folder, query, filters, family) {
    const filtered = family || filters.lane || filters.phase || filters.tool || filters.kind;
    const [numbers, facets] = await Promise.all([candidates(folder, query), filtered && load(folder, "facets")]);
    const isAllowed = (number) => allowed(facets, number, filters) && (!family || facets.family[number] === family);
    yield* confirmed(folder, filtered ? numbers.filter(isAllowed) : numbers, query, filters);
  }

  /** Yield those of a collection's documents whose text has the query. */
  async function* confirmed(folder, numbers, query, filters) {
    const { starts } = await load(folder, "index");
    let [shard, documents] = [-1, []];
    for (const number of numbers) {
      if (shard < 0 || number < starts[shard] || number >= starts[shard + 1]) {
        shard = starts.findLastIndex((start) => start <= number);
        documents = await load(folder, `text-${shard}`);
      }
      const [href, title, target, phase, all] = documents[number - starts[shard]];
      const pieces = all
        .map(([kind, text, tool]) => ({ kind, text: text.normalize("NFC"), tool }))
        .filter(({ kind, tool }) => (!filters.kind || kind === filters.kind) && (!filters.tool || tool === filters.tool));
      if (query.patterns.every((pattern) => pieces.some(({ text }) => pattern.test(text)))) {
        yield { number, href, title, target, pieces, phase };
      }
    }
  }

  Transect.engine = { load, candidates, inCollection, confirmed };
})();
