// Pointer and keyboard control of the timeline.
(() => {
  "use strict";

  const { timeline } = Transect;
  if (!timeline) return;
  const { root, lanes, overview } = timeline;
  const DRAG_PIXELS = 5;

  /** Follow a press until its release. `end` hears whether the pointer was dragged. */
  function follow(press, move, end = () => {}) {
    const listening = new AbortController();
    const on = (type, handler) => addEventListener(type, handler, { signal: listening.signal });
    let dragged = false;
    on("pointermove", (event) => {
      dragged ||= Math.abs(event.clientX - press.clientX) > DRAG_PIXELS;
      if (dragged) move(event);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      on(type, (event) => {
        listening.abort();
        timeline.overlay(".brush", undefined);
        if (type === "pointerup") end(event, dragged);
      });
    }
  }

  lanes.addEventListener("pointermove", (event) => {
    timeline.pointTo(timeline.nearestStop(timeline.toPlace(event)));
  });
  lanes.addEventListener("pointerleave", () => timeline.overlay(".cursor", undefined));

  lanes.addEventListener("pointerdown", (press) => {
    if (press.button !== 0) return;
    const start = timeline.toPlace(press);
    const nearest = timeline.axis.targets[timeline.nearestStop(start)];
    // A wide mark covers many of the orchestrator's turns, and opens the one under the pointer.
    const { target, wide } = timeline.mark ?? {};
    const clicked = wide && nearest?.startsWith("main/") ? nearest : (target ?? nearest);
    const range = (event) => [start, timeline.toPlace(event)].sort((a, b) => a - b);
    follow(
      press,
      (event) => timeline.overlay(".brush", ...range(event)),
      (event, dragged) => (dragged ? timeline.zoomTo(range(event)) : timeline.open(clicked ?? null)),
    );
  });

  // A plain wheel scrolls the page. A pinch on a trackpad arrives as a wheel with Ctrl held.
  lanes.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const step = Math.max(-50, Math.min(event.deltaY, 50));
      timeline.zoomBy(Math.exp(step / 120), timeline.toPlace(event));
    },
    { passive: false },
  );

  overview.addEventListener("pointerdown", (press) => {
    const place = (event) => timeline.toPlace(event, timeline.axis.domain);
    const [from, to] = timeline.window;
    const grabbed = place(press) >= from && place(press) <= to ? place(press) : (from + to) / 2;
    const slide = (event) => timeline.zoomTo([from, to].map((x) => x + place(event) - grabbed));
    slide(press);
    follow(press, slide);
  });

  const ZOOMS = {
    in: () => timeline.zoomBy(1 / 2),
    out: () => timeline.zoomBy(2),
    reset: () => timeline.zoomTo(timeline.axis.domain),
  };

  root.querySelector(".controls").addEventListener("click", ({ target: { dataset } }) => {
    if (dataset.axis) timeline.switchAxis(dataset.axis);
    if (dataset.zoom) ZOOMS[dataset.zoom]();
  });

  function step(by) {
    const { stops } = timeline.axis;
    const here = timeline.stop ?? timeline.nearestStop(timeline.window[0]) - Math.sign(by);
    const stop = Math.min(Math.max(here + by, 0), stops.length - 1);
    timeline.pointAt(null);
    timeline.reveal(stops[stop]);
    timeline.pointTo(stop);
  }

  lanes.addEventListener("keydown", (event) => {
    const stride = event.shiftKey ? 10 : 1;
    const here = timeline.axis.stops[timeline.stop];
    const action = {
      ArrowLeft: () => step(-stride),
      ArrowRight: () => step(stride),
      Home: () => step(-Infinity),
      End: () => step(Infinity),
      Enter: () => timeline.open(timeline.axis.targets[timeline.stop ?? 0] ?? null),
      Escape: () => timeline.open(null),
      "+": () => timeline.zoomBy(1 / 2, here),
      "=": () => timeline.zoomBy(1 / 2, here),
      "-": () => timeline.zoomBy(2, here),
      0: ZOOMS.reset,
    }[event.key];
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  });
})();
