// Labelling a seeded sample by hand, blind to the judges, and exporting it for `validate`.
(() => {
  "use strict";

  const { element } = Transect.page;
  const { tasks, turnsPerPage } = Transect.labelling;
  const page = document.querySelector(".labelling");
  const form = page.querySelector("form");
  const KEYS = "1234567890qwertyuiopasdfghjklzxcvbnm";
  const PAUSE_MS = 2000;
  const { family } = page.dataset;
  const runs = new Map(Object.values(tasks).flatMap((task) => task.runs.map(([run, name, epoch]) => [run, [name, epoch]])));

  // All pages from file:// share one storage, as do all on one host. Two projects can be built alike
  // to the byte, so only their place tells them apart. A project's site and its releases are one place.

  function projectPlace() {
    const { root, about } = Transect.page;
    const folders = root.href.split("/").slice(0, -1);
    if (folders.at(-1) === about.release?.version) folders.pop();
    if (["site", "releases"].includes(folders.at(-1))) folders.pop();
    return `${folders.join("/")}/`;
  }

  const PLACE = projectPlace();
  const BY_PLACE = "transect-labelling/";
  // The pages of earlier releases still read and write these keys, so they are never changed here.
  const BY_FAMILY = "transect-labels/";

  // What is kept for a place:
  //   labeller  the name that was entered last
  //   fields    the rest of the form, by family
  //   records   each { labeller, family, rubric, id, label, seed }, oldest first
  //   copied    the fingerprints of records from elsewhere that have been copied into those

  const blank = () => ({ labeller: "", fields: {}, records: [], copied: [] });

  /** Each [rest of the key, value] under a prefix, or none if the browser refuses its storage. */
  function storedUnder(prefix) {
    try {
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
      return keys.sort().map((key) => [key.slice(prefix.length), localStorage.getItem(key)]);
    } catch {
      return [];
    }
  }

  function stored() {
    const [, text] = storedUnder(BY_PLACE).find(([place]) => place === PLACE) ?? [];
    return text && JSON.parse(text);
  }

  let kept = stored() ?? blank();
  let keeping = true;

  function reread() {
    kept = (keeping && stored()) || kept;
  }

  /** Read again before each change, so that two tabs do not undo each other's work. */
  function change(edit) {
    reread();
    edit(kept);
    try {
      localStorage.setItem(BY_PLACE + PLACE, JSON.stringify(kept));
    } catch {
      keeping = page.querySelector("[data-unsaved]").hidden = false;
    }
  }

  const surfaceOf = (rubric) => rubric.slice(0, rubric.lastIndexOf("-"));
  const isInFamily = ({ id }) => runs.has(id.split("/")[0]);
  const person = (name) => name.normalize().trim().replace(/\s+/g, " ").toLowerCase();
  const slot = ({ labeller, rubric, id }) => JSON.stringify([person(labeller), rubric, id]);
  const fingerprint = ({ place = PLACE, labeller, rubric, id, label }) => JSON.stringify([place, place && person(labeller), rubric, id, label]);

  /** What was kept by family alone. It has one name for all its labels, and no place. */
  function placeless() {
    return storedUnder(BY_FAMILY).map(([family, text]) => {
      const { fields: { labeller = "", ...fields }, labels } = JSON.parse(text);
      const records = Object.entries(labels).flatMap(([rubric, units]) =>
        Object.entries(units).map(([id, [label, seed]]) => ({ place: null, labeller, family, rubric, id, label, seed })),
      );
      return { family, labeller, fields, records };
    });
  }

  function recordsElsewhere() {
    const places = storedUnder(BY_PLACE).filter(([place]) => place !== PLACE);
    const placed = places.flatMap(([place, text]) => JSON.parse(text).records.map((record) => ({ ...record, place })));
    return [...placed.filter(isInFamily), ...placeless().flatMap(({ records }) => records)];
  }

  /** Give someone copies of records, except where they have a label of their own. Return those. */
  function copy(all, records, labeller) {
    const filled = new Set(all.records.map(slot));
    const copies = [];
    for (const record of records) {
      const { rubric, id, label, seed } = record;
      const made = { labeller, family, rubric, id, label, seed };
      if (filled.has(slot(made))) continue;
      filled.add(slot(made));
      all.copied.push(fingerprint(record));
      copies.push(made);
    }
    all.records = [...copies, ...all.records];
    return copies;
  }

  function takeInPlaceless(all) {
    const copied = new Set(all.copied);
    for (const old of placeless()) {
      const fresh = old.records.filter((record) => isInFamily(record) && !copied.has(fingerprint(record)));
      const isUnusedForm = old.family === family && !old.records.length;
      if ((copy(all, fresh, old.labeller).length || isUnusedForm) && !Object.hasOwn(all.fields, family)) {
        all.labeller = old.labeller;
        all.fields[family] = old.fields;
      }
    }
  }

  // Whose labels are on the desk

  // The name as it was when the field was last left, and the slots of the records that it then adopted.
  let entered;
  let adopted = new Set();
  const labeller = () => form.labeller.value.trim();

  /** Someone who gives their name only after starting keeps the labels that nobody has exported. */
  function adoptable() {
    const isNew = labeller() && !kept.records.some((record) => person(record.labeller) === person(labeller()));
    return entered === "" && isNew ? kept.records.filter((record) => !record.labeller && !record.exported) : [];
  }

  function enterName() {
    change((all) => {
      const records = adoptable();
      for (const record of records) record.labeller = labeller();
      adopted = new Set(records.map(slot));
      all.labeller = entered = labeller();
    });
  }

  function disown() {
    change((all) => all.records.filter((record) => adopted.has(slot(record))).forEach((record) => (record.labeller = "")));
    adopted.clear();
    start();
  }

  /** The labeller's record for each unit. One from another version of the rubric stands until they give a new one. */
  function labels() {
    if (!task()) return new Map();
    const [rubric, name, inTask] = [form.task.value, person(labeller()), new Set(task().runs.map(([run]) => run))];
    const own = [...adoptable(), ...kept.records.filter((record) => person(record.labeller) === name)];
    const fitting = own.filter((record) => surfaceOf(record.rubric) === surfaceOf(rubric) && inTask.has(record.id.split("/")[0]));
    return new Map([...fitting, ...fitting.filter((record) => record.rubric === rubric)].map((record) => [record.id, record]));
  }

  /** All else that this browser has for the family, in sets of one place, labeller and rubric. */
  function otherSets() {
    const [onDesk, copied, sets] = [new Set(labels().values()), new Set(kept.copied), new Map()];
    const filled = new Set(kept.records.map(slot));
    // Another person's labels here stay listed for all but the one who took a copy of them.
    const isTaken = (record) =>
      copied.has(fingerprint(record)) &&
      (record.place !== undefined || (person(record.labeller) !== person(labeller()) && filled.has(slot({ ...record, labeller: labeller() }))));
    for (const record of [...kept.records, ...recordsElsewhere()]) {
      if (onDesk.has(record) || isTaken(record) || !(isInFamily(record) || record.family === family)) continue;
      const key = JSON.stringify([record.place === undefined ? PLACE : record.place, person(record.labeller), record.rubric]);
      if (!sets.has(key)) sets.set(key, []);
      sets.get(key).push(record);
    }
    return [...sets.values()];
  }

  function claim(records) {
    if (!labeller()) form.labeller.value = records[0].labeller;
    change((all) => {
      copy(all, records.filter(isInFamily), labeller());
      all.labeller = entered = labeller();
    });
    start();
  }

  // The sample

  /** FNV-1a, with MurmurHash3's last mixing so that neighbouring turns land far apart. */
  function hash(text) {
    let h = 0x811c9dc5;
    for (let i = 0; i < text.length; i++) h = Math.imul(h ^ text.charCodeAt(i), 0x01000193);
    h = Math.imul(h ^ (h >>> 16), 0x85ebca6b);
    h = Math.imul(h ^ (h >>> 13), 0xc2b2ae35);
    return (h ^ (h >>> 16)) >>> 0;
  }

  function unitsOf({ runs }) {
    return runs.flatMap(([run, sample, epoch, lanes]) =>
      Object.entries(lanes).flatMap(([lane, turns]) =>
        (Array.isArray(turns) ? turns : [...Array(turns).keys()]).map((turn) => ({ id: `${run}/${lane}/${turn}`, run, sample, epoch, lane, turn })),
      ),
    );
  }

  /** The units with the lowest hashes, so that a larger sample holds every smaller one. */
  function drawn(task, seed, size) {
    const ranked = unitsOf(task).map((unit) => [hash(`${seed}/${unit.id}`), unit]);
    return ranked.sort(([a], [b]) => a - b).slice(0, size).map(([, unit]) => unit);
  }

  let sample, position, frame;
  const task = () => tasks[form.task.value];
  const isDone = (record) => task().labels.some(([label]) => label === record?.label);
  const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

  function start() {
    if (!task()) return listOthers();
    sample = drawn(task(), Number(form.seed.value), Math.max(Number(form.size.value), 1));
    const choices = task().labels.map(([label, description], i) =>
      element("button", { type: "button", value: label, onclick: () => give(label) }, element("kbd", {}, KEYS[i] ?? ""), element("b", {}, label), element("span", {}, description)),
    );
    page.querySelector(".choices").replaceChildren(...choices);
    page.querySelector("[data-about]").textContent = task().about;
    const given = labels();
    go(Math.max(sample.findIndex(({ id }) => !isDone(given.get(id))), 0));
  }

  function go(to) {
    position = Math.min(Math.max(to, 0), sample.length - 1);
    const { run, sample: name, epoch, lane, turn } = sample[position];
    const asked = new URLSearchParams({ panel: document.body.dataset.mdColorScheme, blind: "" });
    const address = `runs/${run}/turns/${lane}/${Math.floor(turn / turnsPerPage)}.html?${asked}${turn === null ? "" : `#t${turn}`}`;
    if (frame?.getAttribute("src") !== address) {
      // A new frame each time adds nothing to the browser's history.
      frame = element("iframe", { src: address, title: "The transcript" });
      page.querySelector(".frame").replaceChildren(frame);
    }
    const where = [name, `epoch ${epoch}`, lane !== "main" && lane, turn !== null && `turn ${turn}`];
    page.querySelector("[data-place]").textContent = where.filter(Boolean).join(", ");
    report();
  }

  function report() {
    const given = labels();
    const here = given.get(sample[position].id);
    const done = sample.filter(({ id }) => isDone(given.get(id))).length;
    const end = done === sample.length ? ". All done: export them." : "";
    page.querySelector("[role=status]").textContent = `${position + 1} of ${sample.length}; ${done} labelled${end}`;
    for (const button of page.querySelectorAll(".choices button")) {
      button.setAttribute("aria-pressed", button.value === here?.label);
    }
    const earlier = here && here.rubric !== form.task.value;
    page.querySelector("[data-earlier]").textContent = earlier ? `You gave this the label ${here.label} under another version of the rubric.` : "";
    summarise([...given.values()]);
    listOthers();
  }

  function summarise(records) {
    const earlier = records.filter(({ rubric }) => rubric !== form.task.value).length;
    const lost = records.filter((record) => !isDone(record)).length;
    const sentences = [
      `The export has ${count(records.length, "label")} ${labeller() ? `by ${labeller()}` : "with no name"}.`,
      earlier && `It includes ${earlier} from another version of the rubric${lost ? `, ${lost} of them in a category that is gone` : ""}.`,
      adopted.size && `${count(adopted.size, "label")} had no name until now.`,
    ];
    page.querySelector("[data-summary]").textContent = sentences.filter(Boolean).join(" ");
    page.querySelector("[data-disown]").hidden = !adopted.size;
  }

  function listOthers() {
    const button = (text, onclick) => element("button", { type: "button", onclick }, text);
    const filled = new Set(kept.records.map(slot));
    const sets = otherSets();
    const rows = sets.map((records) => {
      const [{ place = PLACE, labeller: name, rubric }] = records;
      const where = place === PLACE ? "This project" : (place ?? "Not recorded");
      const actions = [button("Export", () => exportLabels(records, name, rubric))];
      if (records.some((record) => isInFamily(record) && !filled.has(slot({ ...record, labeller: labeller() })))) {
        actions.push(button("These are mine", () => claim(records)));
      }
      const cells = [name || "No name", tasks[rubric]?.title ?? `No longer in use (${rubric})`, where, String(records.length), element("span", { className: "segmented" }, ...actions)];
      return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
    });
    page.querySelector(".others tbody").replaceChildren(...rows);
    page.querySelector(".others").hidden = !rows.length;
    page.querySelector("[data-others]").textContent = `This browser also keeps ${count(sets.flat().length, "other label")}.`;
    page.querySelector("[data-others]").hidden = !rows.length;
  }

  function give(label) {
    const made = { labeller: labeller(), family, rubric: form.task.value, id: sample[position].id, label, seed: Number(form.seed.value) };
    adopted.clear();
    change((all) => {
      const gone = slot((label === null && labels().get(made.id)) || made);
      all.records = [...all.records.filter((record) => slot(record) !== gone), ...(label === null ? [] : [made])];
    });
    if (label !== null && position < sample.length - 1) go(position + 1);
    else report();
  }

  const labelOf = (key) => task().labels[key.length === 1 ? KEYS.indexOf(key.toLowerCase()) : -1]?.[0];

  function press(key) {
    const label = labelOf(key);
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) go(position + step);
    else if (label !== undefined || key === "Backspace") give(label ?? null);
    return Boolean(step) || label !== undefined || key === "Backspace";
  }

  function exportLabels(records, name, rubric) {
    const inOrder = records.toSorted((a, b) => a.id.localeCompare(b.id, "en", { numeric: true }));
    const rows = inOrder.map(({ id, label, seed, rubric: under }) => {
      const [run, lane, turn] = id.split("/");
      const [sampleId, epoch] = runs.get(run) ?? [];
      const layer = ["phases", "subagents"].includes(surfaceOf(under)) ? "" : surfaceOf(under);
      const version = under === rubric && rubric in tasks ? "" : ", under another version of the rubric";
      const method = `Labelled in the site's labelling view, from a random sample (seed ${seed}), with the judges' answers hidden${version}`;
      return [sampleId, epoch, JSON.parse(turn), label, run, lane, layer, name, method, under];
    });
    const table = [["sample_id", "epoch", "turn", "label", "run", "lane", "layer", "labeller", "method", "rubric"], ...rows];
    const by = person(name).match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
    Transect.save(Transect.asCsv({ table }), `${["labels", family, rubric, ...by].join("-")}.csv`);
    const nameless = new Set(records.filter((record) => !record.labeller && record.place === undefined).map(slot));
    change((all) => all.records.filter((record) => nameless.has(slot(record))).forEach((record) => (record.exported = true)));
  }

  // The keyboard

  let edited = null;
  let typedAt = -Infinity;

  /** Names can hold digits, so a label's key ends the typing only after a pause that follows a word. */
  function endsTyping({ target, key }) {
    if (key === "Enter") return target.matches("input");
    const paused = target === edited && /\S$/.test(target.value) && performance.now() - typedAt > PAUSE_MS;
    return labelOf(key) !== undefined && (paused || target.matches("select"));
  }

  function onKey(event) {
    if (!event.key || event.isComposing) return;
    const plain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
    if (event.target.matches("input, select, textarea")) {
      if (!(plain && form.contains(event.target) && endsTyping(event))) {
        typedAt = performance.now();
        return;
      }
      event.target.blur();
      event.preventDefault();
    }
    // A key that is held down would label turns unread.
    if (plain && press(event.key)) event.preventDefault();
  }

  function restoreForm() {
    const { task: rubric = "", ...fields } = Object.hasOwn(kept.fields, family) ? kept.fields[family] : {};
    const revised = Object.keys(tasks).find((id) => surfaceOf(id) === surfaceOf(rubric));
    form.task.append(...Object.entries(tasks).map(([id, { title }]) => new Option(title, id)));
    if (revised) form.task.value = rubric in tasks ? rubric : revised;
    for (const [name, value] of Object.entries(fields)) form[name].value = value;
    form.labeller.value = entered = kept.labeller.trim();
  }

  change(takeInPlaceless);
  restoreForm();
  start();
  if (!task()) return;

  form.addEventListener("submit", (event) => event.preventDefault());
  // The desk follows each keystroke, so that leaving a field never changes the turn under a click.
  form.addEventListener("input", ({ target }) => {
    edited = target;
    adopted.clear();
    if (target !== form.labeller) change((all) => (all.fields[family] = { ...all.fields[family], [target.name]: target.value }));
    start();
  });
  form.addEventListener("focusout", () => (edited = null));
  form.labeller.addEventListener("change", () => {
    enterName();
    summarise([...labels().values()]);
  });
  page.querySelector("[data-export]").addEventListener("click", () => {
    reread();
    exportLabels([...labels().values()], labeller(), form.task.value);
  });
  page.querySelector("[data-disown]").addEventListener("click", disown);
  for (const button of page.querySelectorAll("[data-step]")) button.addEventListener("click", () => go(position + Number(button.dataset.step)));
  addEventListener("keydown", onKey);
  addEventListener("message", ({ source, data }) => source === frame.contentWindow && data.key && press(data.key));
  addEventListener("storage", () => {
    reread();
    report();
  });
  new MutationObserver(() => go(position)).observe(document.body, { attributeFilter: ["data-md-color-scheme"] });
})();
