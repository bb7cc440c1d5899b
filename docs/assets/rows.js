// The rows of a listing, as oneloop/site/listing.py makes them for finished pages.

import { el } from "./page.js";

const DEEPEST_HANG = 3; // levels of indentation that the rest of a wrapped line keeps

export function codeOf(html) {
  const code = el("code");
  // The only markup that a widget takes from data: Pygments made it, and escaped the code in it.
  code.innerHTML = html || "<br>";
  return code;
}

export const gutter = (value) => el("span", { class: "number" }, String(value));

export function row(attributes, margin, code) {
  const depth = Math.min(Math.floor(code.textContent.search(/[^ ]|$/) / 4), DEEPEST_HANG);
  const banner = code.textContent.startsWith("# ──");
  return el("div", { ...attributes, "data-depth": depth || false, "data-banner": banner }, margin, code);
}

export const listing = (rows, kind = "") =>
  el("div", { class: `listing highlight ${kind}` }, el("div", { class: "rows" }, rows));
