// What every page needs: sortable tables, and the panel form of a transcript page.
(() => {
  "use strict";

  const collator = new Intl.Collator("en", { numeric: true });

  /** Order two cells. A missing number is neither small nor large, so it always comes last. */
  function compare(a, b, direction) {
    const [x, y] = [a.dataset.sort, b.dataset.sort];
    if (x === undefined) return direction * collator.compare(a.textContent, b.textContent);
    if (x === "" || y === "") return (x === "") - (y === "");
    return direction * (x - y);
  }

  function makeSortable(table) {
    const heads = [...table.tHead.rows[0].cells];
    heads.forEach((head, column) => {
      const button = Object.assign(document.createElement("button"), { type: "button" });
      button.append(...head.childNodes);
      head.append(button);
      button.addEventListener("click", () => {
        const order = head.getAttribute("aria-sort");
        const descending = order ? order === "ascending" : head.classList.contains("n");
        heads.forEach((other) => other.removeAttribute("aria-sort"));
        head.setAttribute("aria-sort", descending ? "descending" : "ascending");
        const body = table.tBodies[0];
        const rows = [...body.rows];
        rows.sort((a, b) => compare(a.cells[column], b.cells[column], descending ? -1 : 1));
        body.append(...rows);
      });
    });
  }

  /** The timeline shows a turn by framing its transcript page with `?panel=<colour scheme>`. */
  function becomePanel(scheme) {
    document.body.dataset.mdColorScheme = scheme;
    for (const link of document.querySelectorAll(".transcript a")) {
      const address = new URL(link.href);
      address.searchParams.delete("panel");
      Object.assign(link, { href: address.href, target: "_parent" });
    }
    const toTop = () => scrollTo(0, 0);
    addEventListener("hashchange", toTop);
    addEventListener("load", toTop);
  }

  /** Not every browser opens the folded block that a link points into. */
  function unfoldTarget() {
    const target = document.getElementById(location.hash.slice(1));
    const fold = target?.closest("details:not([open])");
    if (fold) {
      fold.open = true;
      target.scrollIntoView();
    }
  }
  addEventListener("hashchange", unfoldTarget);

  // This file runs in the head, so that the panel never flashes the rest of its page.
  const scheme = window !== parent && new URLSearchParams(location.search).get("panel");
  if (scheme) document.documentElement.classList.add("in-panel");
  addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll("table.sortable").forEach(makeSortable);
    unfoldTarget();
    if (scheme) becomePanel(scheme);
  });
})();
