// The version switcher, and the notice that a newer version exists.
(() => {
  "use strict";

  const { element, about, root, path, loadScript } = Transect.page;
  const { versions } = Transect;
  if (!versions) return; // This version's folder was copied without those above it.
  const here = about.release.version;

  /** Go to this very place in another version, or to its home page if it has no such page. */
  async function go(version) {
    const folder = new URL(`../${version}/`, root);
    await loadScript(new URL("pages.js", folder));
    const page = decodeURIComponent(path);
    const has = Transect.pages.includes(page);
    location.href = new URL(has ? path + location.search + location.hash : `index.html?missing=${encodeURIComponent(page)}`, folder);
  }

  function announce(...words) {
    const notice = element("p", { className: "version-notice", role: "status" }, ...words);
    if (Transect.frame.embedded) return document.querySelector(".md-main").before(notice); // It shows no header.
    // The header stays in view wherever a link lands, and what the link points to must clear it.
    const header = document.querySelector(".md-header");
    const makeRoom = () => (document.documentElement.style.scrollPaddingTop = `${header.offsetHeight - header.querySelector("nav").offsetHeight}px`);
    header.append(notice);
    makeRoom();
    new ResizeObserver(makeRoom).observe(header);
  }

  const switcher = document.querySelector("select.version");
  switcher.replaceChildren(
    ...versions.map(({ version, withdrawn }) => new Option(version + (withdrawn ? " (withdrawn)" : ""), version, version === here, version === here)),
  );
  switcher.addEventListener("change", () => go(switcher.value));
  addEventListener("pageshow", () => (switcher.value = here));

  const latest = versions.find(({ withdrawn }) => !withdrawn);
  if (latest && latest.version !== here) {
    const link = element("a", { href: new URL(`../${latest.version}/index.html`, root) }, `Go to version ${latest.version}`);
    link.onclick = (event) => {
      event.preventDefault();
      go(latest.version);
    };
    announce(`This is version ${here}, and a newer one exists. `, link);
  }
  if (new URLSearchParams(location.search).has("missing")) announce(`Version ${here} does not have the page that you were on.`);
})();
