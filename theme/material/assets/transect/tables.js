// Sorting a table by the column whose heading is clicked.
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

  document.querySelectorAll("table.sortable").forEach(makeSortable);
})();
