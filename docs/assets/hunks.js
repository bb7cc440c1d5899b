// A diff as elements: its sections, their hunks, and the unchanged lines between those.

import { ROOT, button, count, el, number } from "./page.js";
import { codeOf, gutter, listing, row } from "./rows.js";
import { offerTwin } from "./twins.js";
import { align } from "./words.js";

const KINDS = { "+": "added", "-": "removed", " ": "" };

function line(diff, sign, old, now) {
  const code = codeOf(sign === "-" ? diff.old.lines[old - 1] : diff.now.lines[now - 1]);
  const plug = sign === "+" && diff.plugs?.includes(now);
  return { sign, code, plug, old: sign === "+" ? "" : old, now: sign === "-" ? "" : now };
}

function cell({ sign, code, plug, now }, ...numbers) {
  const attributes = { class: `row ${KINDS[sign]}${plug ? " plug" : ""}`, id: now ? `L${now}` : false };
  const made = row(attributes, [...numbers.map(gutter), el("span", { class: "sign" }, sign)], code);
  if (plug) made.append(el("span", { class: "tag" }, "plugs in"));
  return made;
}

function pair(left, right) {
  const blank = () => el("div", { class: "row blank" });
  return el("div", { class: "pair" }, left ? cell(left, left.old) : blank(), right ? cell(right, right.now) : blank());
}

/** The rows for a string of signs that begins at line `old` of one file and `now` of the other. */
function rows(diff, view, signs, old, now) {
  return (signs.match(/ |[-+]+/g) ?? []).flatMap((run) => {
    const lines = [...run].map((sign) => line(diff, sign, sign === "+" ? old : old++, sign === "-" ? now : now++));
    if (run === " ") {
      const [same] = lines;
      if (view !== "split") return cell(same, same.old, same.now);
      return pair({ ...same, now: "", code: same.code.cloneNode(true) }, same);
    }
    const [removed, added] = [..."-+"].map((sign) => lines.filter((each) => each.sign === sign));
    const pairs = align(removed, added);
    if (view === "split") return pairs.map((both) => pair(...both));
    return [...removed, ...added].map((each) => cell(each, each.old, each.now));
  });
}

function fold(diff, view, old, now, length) {
  if (length <= 0) return [];
  const unfold = ({ currentTarget }) => {
    const opened = el("div", { tabindex: -1 }, rows(diff, view, " ".repeat(length), old, now));
    currentTarget.replaceWith(opened);
    opened.focus({ preventScroll: true });
  };
  const attributes = { class: "fold", "data-first": now, "data-last": now + length - 1 };
  return [button(`Show ${count(length, "unchanged line")}`, unfold, attributes)];
}

function titled(diff, view, hunk) {
  const href = new URL(`${diff.now.folder}/${diff.chain}.py/#L${hunk.new}`, ROOT);
  const heading = el("div", { class: "hunk" }, el("span", {}, hunk.title), el("a", { href }, "whole file"));
  const whole = el("div", {}, heading, rows(diff, view, hunk.signs, hunk.old, hunk.new));
  offerTwin(heading, hunk.title, diff);
  return whole;
}

/** The lines that some hunks add, and the lines that they remove. */
export function sizeOf(hunks) {
  const signs = hunks.map((hunk) => hunk.signs).join("");
  return [..."+-"].map((sign) => signs.split(sign).length - 1);
}

/** The runs of hunks that are in one section of the file. */
export function sectionsOf(diff) {
  const sections = [];
  for (const hunk of diff.hunks) {
    const title = hunk.section || `${diff.chain}.py`;
    if (sections.at(-1)?.title !== title) sections.push({ title, hunks: [] });
    sections.at(-1).hunks.push(hunk);
  }
  return sections;
}

function summaryOf({ title, hunks }) {
  const [added, removed] = sizeOf(hunks).map(number);
  const names = [...new Set(hunks.map((hunk) => hunk.title))].filter((name) => name !== "top level");
  const size = el("span", { class: "size" }, `+${added} −${removed}`);
  return el("summary", {}, el("b", {}, title), " ", size, " ", el("small", {}, names.join(", ")));
}

/** A fold for each section, which is open if `open` is true at its index. */
export function drawSections(diff, view, open) {
  let [old, now] = [1, 1];
  const drawHunk = (hunk) => {
    const gap = fold(diff, view, old, now, hunk.new - now);
    old = hunk.old + hunk.signs.replaceAll("+", "").length;
    now = hunk.new + hunk.signs.replaceAll("-", "").length;
    return [...gap, titled(diff, view, hunk)];
  };
  const sections = sectionsOf(diff).map((section, index) =>
    el("details", { open: Boolean(open[index]) }, summaryOf(section), listing(section.hunks.flatMap(drawHunk), view)),
  );
  const rest = fold(diff, view, old, now, diff.now.lines.length + 1 - now);
  if (!sections.length) return [listing(rest, view)];
  sections.at(-1).querySelector(".rows").append(...rest);
  return sections;
}

/** Opens whatever hides the line that the address names, and goes to it. */
export function reveal(box) {
  const wanted = Number(location.hash.match(/^#L(\d+)$/)?.[1]);
  const gaps = [...box.querySelectorAll(".fold")];
  gaps.find(({ dataset }) => dataset.first <= wanted && wanted <= dataset.last)?.click();
  const target = box.querySelector(`#L${wanted}`);
  if (!target) return;
  box.querySelector(".here")?.classList.remove("here");
  target.classList.add("here"); // `:target` misses a row that was made after the page loaded.
  target.closest("details")?.setAttribute("open", "");
  target.scrollIntoView();
}
