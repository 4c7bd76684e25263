"use strict";

const { readFileSync } = require("node:fs");
const { join } = require("node:path");
const { runInThisContext } = require("node:vm");

/**
 * Run one of the theme's scripts as a page would, and return the `Transect` that it adds to.
 * @param {string} name
 */
function loadScript(name) {
  const filename = join(__dirname, "../../theme/material/assets/transect", `${name}.js`);
  globalThis.Transect ??= {};
  runInThisContext(readFileSync(filename, "utf8"), { filename });
  return Transect;
}

module.exports = { loadScript };
