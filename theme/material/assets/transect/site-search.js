// One search of the whole site: its results in order, and how many runs match.
// The site's index ranks the runs, so a run is opened only when its hits are about to be shown.
(() => {
  "use strict";

  /** @typedef {{run: string, family: string, familyName: string, title: string, setup: string}} Run */
  /** @typedef {{family: string, familyName: string, runs: number}} Family */
  /** @typedef {{kind: string, text: string, tool: string}} Piece */
  /** @typedef {{number: number, href: string, title: string, phase: string, pieces: Piece[]}} Hit */
  /**
   * @typedef {object} Candidates Runs' numbers, best first.
   * @property {number[]} named Those whose details may match.
   * @property {number[]} holding Those whose text may match.
   */

  const RUNS = "families/search.lib/";
  const DETAILS = `${RUNS}details/`;
  const PAGES = "assets/transect/search/";
  const NAMED_RUNS_SHOWN = 5;
  const MOST_HITS_COUNTED = 100;
  const RUNS_OPENED_AHEAD = 6;
  /** The index holds such a word just as it is typed, so there is nothing to confirm. */
  const PLAIN_WORD = /^\s*"?[a-z\d]{1,31}"?\s*$/i;

  /** @param {Run} run */
  const folderOf = ({ family, run }) => `families/${family}/runs/${run}/`;

  /**
   * @template T
   * @param {AsyncIterable<T>} items
   */
  async function take(items, most = Infinity) {
    const taken = [];
    for await (const item of items) if (taken.push(item) === most) break;
    return taken;
  }

  /** The site's runs, which the index knows by their numbers. */
  class RunList {
    /** @param {{families: Family[], runsPerList: number}} index */
    constructor({ families, runsPerList }) {
      this.runsPerList = runsPerList;
      /** @type {Family[]} That of each run. */
      this.families = families.flatMap((family) => Array(family.runs).fill(family));
    }

    /**
     * @param {number} number
     * @returns {Promise<Run>}
     */
    async at(number) {
      const list = `runs-${Math.floor(number / this.runsPerList)}`;
      const names = await Transect.engine.load(RUNS, list);
      const [run, title, setup] = names[number % this.runsPerList];
      const { family, familyName } = this.families[number];
      return { run, title, setup, family, familyName };
    }

    /** @returns {Promise<[run: string, title: string][]>} */
    async allNames() {
      const length = Math.ceil(this.families.length / this.runsPerList);
      const lists = Array.from({ length }, (_, n) => Transect.engine.load(RUNS, `runs-${n}`));
      return (await Promise.all(lists)).flat();
    }
  }

  class SiteSearch {
    /** @type {Map<number, boolean>} Whether the text has a hit, for each run that has been opened. */
    #hasHit = new Map();
    /** @type {number[] | undefined} The runs whose details do match. */
    #allNamed;
    /** @type {(read: number, all: number) => void} Called as the runs' text is gone through. */
    onProgress = () => {};

    /**
     * @param {string} words
     * @param {Record<string, string>} filters
     * @param {RunList} runs
     * @param {Candidates} candidates
     * @param {number} [onlyRun] The number of the run that the Run filter names.
     */
    constructor(words, filters, runs, { named, holding }, onlyRun) {
      const { family, kind, lane, phase, tool } = filters;
      const inFamily = (/** @type {number} */ n) => !family || runs.families[n].family === family;
      const isWanted = (/** @type {number} */ n) => inFamily(n) && (!filters.run || n === onlyRun);
      const seeksRuns = !(lane || phase || tool) && (!kind || kind === "run");
      const seeksText = !["run", "rubric", "page"].includes(kind);

      this.query = Transect.query.parse(words);
      this.filters = filters;
      this.runs = runs;
      this.named = seeksRuns ? named.filter(isWanted) : [];
      this.holding = seeksText ? holding.filter(isWanted) : [];
      this.isPlainWord = PLAIN_WORD.test(words);
      this.isCountExact = this.isPlainWord && !(kind || lane || phase || tool);
      /** The runs that are worth offering in the Run filter, best first. */
      this.likelyRuns = [...new Set([...named, ...holding])].filter(inFamily);
    }

    /** @returns {AsyncGenerator<Hit>} */
    #namedRuns() {
      return Transect.engine.confirmed(DETAILS, this.named, this.query, {});
    }

    async *#pages() {
      const { query, filters } = this;
      if (filters.run) return;
      for await (const hit of Transect.engine.inCollection(PAGES, query, filters, filters.family)) {
        yield { type: "hit", hit };
      }
    }

    /** @param {number} number */
    async #collectionOf(number) {
      return `${folderOf(await this.runs.at(number))}search/`;
    }

    /**
     * Yield runs in turn, while the terms of the next few load, which hides a server's delay.
     * @param {number[]} numbers
     */
    *#inTurn(numbers) {
      // The first run loads alone, so that nothing holds up the first hit.
      let requested = 2;
      for (const [position, number] of numbers.entries()) {
        const end = position ? Math.min(position + RUNS_OPENED_AHEAD, numbers.length) : 0;
        for (; requested < end; requested++) {
          this.#collectionOf(numbers[requested])
            .then((folder) => Transect.engine.candidates(folder, this.query))
            .catch(() => {}); // The failure is reported when that run's turn comes.
        }
        this.onProgress(position, numbers.length);
        yield number;
      }
    }

    /**
     * @param {number} number
     * @returns {AsyncGenerator<Hit>}
     */
    async *#hitsIn(number) {
      const folder = await this.#collectionOf(number);
      for await (const hit of Transect.engine.inCollection(folder, this.query, this.filters)) {
        this.#hasHit.set(number, true);
        yield hit;
      }
      if (!this.#hasHit.has(number)) this.#hasHit.set(number, false);
    }

    /** Yield runs that match as runs, the site's other pages, and then every run's hits. */
    async *byHit() {
      // A word such as a model's name matches most runs, and those must not bury the turns.
      const most = this.filters.kind === "run" ? Infinity : NAMED_RUNS_SHOWN;
      let shown = 0;
      for await (const details of this.#namedRuns()) {
        if (shown++ === most) {
          yield { type: "moreRuns" };
          break;
        }
        yield { type: "run", run: await this.runs.at(details.number), details, hits: [] };
      }
      yield* this.#pages();
      for (const number of this.#inTurn(this.holding)) {
        const run = await this.runs.at(number);
        for await (const hit of this.#hitsIn(number)) yield { type: "hit", run, hit };
      }
    }

    /** Yield the same in the same order, but each run once, with its hits. */
    async *byRun() {
      const remaining = new Set(this.holding);
      /**
       * @param {number} number
       * @param {Hit} [details]
       */
      const group = async (number, details) => {
        const hits = remaining.delete(number)
          ? await take(this.#hitsIn(number), MOST_HITS_COUNTED)
          : [];
        const mayHaveMore = hits.length === MOST_HITS_COUNTED;
        return { type: "run", run: await this.runs.at(number), details, hits, mayHaveMore };
      };
      for await (const details of this.#namedRuns()) yield group(details.number, details);
      yield* this.#pages();
      for (const number of this.#inTurn([...remaining])) {
        const found = await group(number);
        if (found.hits.length) yield found;
      }
    }

    /** Return how many runs surely match, and the runs that must be opened to know. */
    async count() {
      this.#allNamed ??= this.isPlainWord
        ? this.named
        : (await take(this.#namedRuns())).map(({ number }) => number);
      const named = new Set(this.#allNamed);
      const others = this.holding.filter((number) => !named.has(number));
      const sure = others.filter((number) => this.#hasHit.get(number) ?? this.isCountExact);
      const unopened = others.filter((number) => !this.#hasHit.has(number));
      return { sure: named.size + sure.length, unsure: this.isCountExact ? [] : unopened };
    }

    /**
     * Open some runs, so that `count` is sure of them.
     * @param {number[]} numbers
     */
    async confirm(numbers) {
      await Promise.all(numbers.map((number) => take(this.#hitsIn(number), 1)));
    }
  }

  /**
   * Return the site's index, its runs, and those that may match before any filter.
   * @param {string} words
   */
  async function lookUp(words) {
    const query = Transect.query.parse(words);
    const [index, named, holding] = await Promise.all([
      Transect.engine.load(RUNS, "index"),
      // The pages' candidates are asked for here only so that all three indexes load at once.
      ...[DETAILS, RUNS, PAGES].map((folder) => Transect.engine.candidates(folder, query)),
    ]);
    return { index, runs: new RunList(index), candidates: { named, holding } };
  }

  Transect.siteSearch = { lookUp, SiteSearch, folderOf };
})();
