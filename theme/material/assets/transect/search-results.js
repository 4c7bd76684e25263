// What the search page shows for a hit, and for a run.
(() => {
  "use strict";

  /** @typedef {{run: string, family: string, familyName: string, title: string, setup: string}} Run */
  /** @typedef {{kind: string, text: string, tool: string}} Piece */
  /** @typedef {{href: string, title: string, phase: string, pieces: Piece[]}} Hit */

  const { element, labelName } = Transect.page;
  const { folderOf } = Transect.siteSearch;
  const [BEFORE, AFTER] = [80, 220];
  const HITS_IN_A_GROUP = 3;

  /**
   * @param {string} href
   * @param {(string | Node)[]} words
   */
  const link = (href, ...words) => element("a", { href }, ...words);

  /** @param {(string | Node | undefined)[]} parts */
  function aside(...parts) {
    const separated = parts.filter(Boolean).flatMap((part) => [" · ", part]);
    return element("span", { className: "quiet" }, ...separated);
  }

  /**
   * Return the words around a pattern's first match.
   * @param {string} text
   * @param {RegExp} pattern
   */
  function around(text, pattern) {
    const at = text.search(pattern);
    const [from, to] = [Math.max(at - BEFORE, 0), at + AFTER];
    const [before, after] = [text.slice(from, at), text.slice(at, to)];
    const opening = from ? before.replace(/^(\w{0,20} )?/, "…") : before;
    const closing = to < text.length ? after.replace(/( \w{0,20})?$/, "…") : after;
    // Either cut may have split a character that takes two units.
    return (opening + closing).replace(/\p{Surrogate}/gu, "");
  }

  class ResultItems {
    /**
     * @param {Record<string, string>} search Its words as `q`, its filters and its grouping.
     * @param {Record<string, string>} kindNames
     */
    constructor(search, kindNames) {
      this.search = search;
      this.kindNames = kindNames;
      this.query = Transect.query.parse(search.q);
      const kept = ["q", "kind", "tool", "lane", "phase"].filter((name) => search[name]);
      /** What a page needs in order to mark the very words that were found. */
      this.landing = new URLSearchParams(kept.map((name) => [name, search[name]]));
    }

    /** @param {Record<string, string>} changes An empty value leaves its parameter out. */
    #otherSearch(changes) {
      const entries = Object.entries({ ...this.search, ...changes }).filter(([, value]) => value);
      return `?${new URLSearchParams(entries)}`;
    }

    /**
     * @param {string} tag
     * @param {string} text
     */
    #snippet(tag, text) {
      const words = Transect.query.marked(around(text, this.query.any), this.query);
      return [element("span", { className: "tag" }, tag), " ", ...words];
    }

    /** @param {Run} run */
    #timelineLink(run) {
      const address = `${folderOf(run)}index.html?${this.landing}#timeline`;
      return link(address, "all hits on the timeline");
    }

    /**
     * @param {Hit} hit
     * @param {Run | undefined} run
     * @param {boolean} isInGroup
     */
    #hit({ href, title, phase, pieces }, run, isInGroup) {
      const [page, anchor] = href.split("#");
      const address = `${run ? folderOf(run) : ""}${page}?${this.landing}${anchor ? `#${anchor}` : ""}`;
      const heading =
        run && !isInGroup
          ? [
              link(address, `${run.title}, ${title}`),
              aside(run.setup, run.familyName, labelName(phase), this.#timelineLink(run)),
            ]
          : [link(address, title), aside(labelName(phase))];
      const matching = pieces.filter(({ text }) => text.search(this.query.any) >= 0);
      const snippets = matching.slice(0, isInGroup ? 1 : 2).map(({ kind, tool, text }) => {
        const tag = [this.kindNames[kind], tool].filter(Boolean).join(" · ");
        return element("p", {}, ...this.#snippet(tag, text));
      });
      return element("li", {}, ...heading, ...snippets);
    }

    /**
     * Return the details that explain a match, unless the run's title shows it already.
     * @param {Run} run
     * @param {Piece[]} details
     */
    #reasons(run, details) {
      /** @type {RegExp[]} */
      const unexplained = this.query.patterns.filter(
        (/** @type {RegExp} */ p) => !p.test(run.title),
      );
      const first = unexplained.map((pattern) => details.find(({ text }) => pattern.test(text)));
      return details
        .filter((detail) => first.includes(detail))
        .map(({ tool: name, text }) => element("p", {}, ...this.#snippet(name, text)));
    }

    /** @param {{run: Run, details?: Hit, hits: Hit[], mayHaveMore?: boolean}} found */
    run({ run, details, hits, mayHaveMore }) {
      const title = details ? Transect.query.marked(run.title, this.query) : [run.title];
      const item = element(
        "li",
        { className: "run" },
        element("span", { className: "chip" }, "Run"),
      );
      item.append(" ", link(`${folderOf(run)}index.html`, ...title));
      const plural = hits.length === 1 ? "hit" : "hits";
      const counted = `${mayHaveMore ? "at least " : ""}${hits.length} ${plural}`;
      const all = link(this.#otherSearch({ run: run.run, group: "" }), counted);
      const toHits = hits.length ? [all, this.#timelineLink(run)] : [];
      item.append(aside(run.setup, run.familyName, ...toHits));
      if (details) item.append(...this.#reasons(run, details.pieces));
      const best = hits.slice(0, HITS_IN_A_GROUP).map((hit) => this.#hit(hit, run, true));
      if (best.length) item.append(element("ol", {}, ...best));
      return item;
    }

    /** @param {{run?: Run, hit: Hit}} found */
    hit({ run, hit }) {
      return this.#hit(hit, run, false);
    }

    moreRuns() {
      const all = link(this.#otherSearch({ kind: "run" }), "All the runs whose details match");
      return element("li", { className: "more-runs" }, element("span", {}, all));
    }
  }

  Transect.ResultItems = ResultItems;
})();
