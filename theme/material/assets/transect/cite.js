// "Cite": a link that is pinned to the version, as plain text, as BibTeX and for a finding.
(() => {
  "use strict";

  const { element, about, path } = Transect.page;
  const { release } = about;
  const TEX = { "\\": "\\textbackslash{}", "~": "\\textasciitilde{}", "^": "\\textasciicircum{}", "–": "--" };
  const tex = (text) => text.replace(/[\\~^–&%$#_{}]/g, (character) => TEX[character] ?? `\\${character}`);

  function forms({ what, reference, suffix, embeds }) {
    const { run, subject } = document.querySelector("[data-run]").dataset;
    const page = release?.url ? `${release.url}${release.version}/${path}` : location.href.split(/[?#]/)[0];
    const link = page + suffix;
    const title = [subject, what].filter(Boolean).join(", ");
    const version = release ? `version ${release.version}` : "unreleased";
    const year = release?.time.slice(0, 4);
    const fields = {
      author: `{${tex(about.author || about.site)}}`,
      title: `{${tex(title)}}`,
      howpublished: tex(`${about.site}, ${version}`),
      ...(year && { year }),
      url: link.replaceAll("{", "%7B").replaceAll("}", "%7D"),
    };
    const key = [run, reference, release?.version].filter(Boolean).join("-").replace(/[^\w-]+/g, "-");
    const lines = Object.entries(fields).map(([name, value]) => `  ${name} = {${value}},`);
    const frame = new URL(link);
    frame.search += `${frame.search ? "&" : ""}embed`;
    return {
      Link: link,
      Text: `${about.author || about.site}${year ? ` (${year})` : ""}. ${title}. ${about.site}, ${version}. ${link}`,
      BibTeX: [`@misc{${key},`, ...lines, "}"].join("\n"),
      "In a finding": `${embeds ? "!" : ""}[](transect:${[run, reference].filter(Boolean).join("/")})`,
      ...(embeds && { "In another site": element("iframe", { src: frame.href, title, width: "100%", height: 560 }).outerHTML }),
    };
  }

  function field([name, value]) {
    const text = element("textarea", { value, readOnly: true, rows: value.split("\n").length + (value.length > 80), ariaLabel: name });
    const copy = element("button", { type: "button" }, "Copy");
    copy.onclick = async () => {
      text.select();
      // A page that is served without TLS has no clipboard, and there the selection must do.
      copy.textContent = await navigator.clipboard?.writeText(value).then(() => "Copied", () => null) ?? "Selected";
    };
    return element("div", {}, element("div", { className: "actions" }, element("b", {}, name), copy), text);
  }

  function cite(place) {
    const caution = !release
      ? "This build is not a release, so its links are not yet stable."
      : !release.url && "This release has no public address, so the link is to this copy of it.";
    const close = element("button", { type: "button", onclick: () => dialog.close() }, "Close");
    const dialog = element(
      "dialog",
      { className: "ts citation", ariaLabel: "Cite", onclose: () => dialog.remove() },
      element("div", { className: "actions" }, element("h2", {}, "Cite"), close),
      caution ? element("p", { className: "notice warning" }, caution) : "",
      ...Object.entries(forms(place)).map(field),
    );
    document.querySelector(".md-typeset").append(dialog);
    dialog.showModal();
  }

  document.addEventListener("click", ({ target }) => {
    const { cite: what, reference, suffix } = target.dataset;
    if (what !== undefined) cite({ what, reference, suffix });
    if (target.matches("[data-cite-view]")) cite({ ...Transect.timeline.citation(), embeds: true });
  });
})();
