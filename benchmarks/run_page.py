"""Time a run's page in Chromium, opened from `file://`: `python run_page.py RUN/index.html`.

Prints JSON with two medians, in seconds. `drawn` is from the start of the navigation until the
timeline has been painted, in a new window that has settled. `zoom` is from a click on a zoom
button until its result has been painted, over three steps in and three out.
"""

import json
import sys
from pathlib import Path
from statistics import median

from browser import launch
from playwright.sync_api import Browser, sync_playwright

VISITS = 5
SETTLING_MS = 2500
"""Chromium keeps a core busy for about two seconds after it opens a window."""
STEPS = ("in", "in", "in", "out", "out", "out")

# A task that an animation frame queues runs once that frame has been painted.
WATCH = """
const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
window.drawn = new Promise((done) => {
  new MutationObserver(done).observe(document, { subtree: true, attributeFilter: ["data-drawn"] });
}).then(painted).then(() => performance.now());
window.zoom = async (step) => {
  const start = performance.now();
  document.querySelector(`[data-zoom=${step}]`).click();
  await Transect.timeline.drawing;
  await painted();
  return performance.now() - start;
};
"""


def visit(browser: Browser, path: Path) -> tuple[float, list[float]]:
    """Milliseconds until the timeline was drawn, and those of each zoom step."""
    with browser.new_context(viewport={"width": 1400, "height": 1000}) as context:
        page = context.new_page()
        page.add_init_script(WATCH)
        page.wait_for_timeout(SETTLING_MS)
        page.goto(path.resolve().as_uri())
        drawn = page.evaluate("drawn")
        page.wait_for_timeout(SETTLING_MS)
        return drawn, [page.evaluate("step => zoom(step)", s) for s in STEPS]


def main(path: Path) -> None:
    with sync_playwright() as playwright:
        browser = launch(playwright)
        visits = [visit(browser, path) for _ in range(VISITS)]
    times = {
        "drawn": [drawn for drawn, _ in visits],
        "zoom": [step for _, steps in visits for step in steps],
    }
    print(json.dumps({name: round(median(ms) / 1000, 3) for name, ms in times.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
