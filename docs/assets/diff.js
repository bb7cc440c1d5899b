// Draws the diff of any two lessons, unified or side by side, from oneloop/site/diffs.py's data.

import { ROOT, button, chosen, count, el, failure, load, number, remember } from "./page.js";
import { align } from "./words.js";

const VIEWS = { unified: "Unified", split: "Side by side" };
const KINDS = { "+": "added", "-": "removed", " ": "" };

async function loadDiff(from, to) {
  const shapes = from === to ? [] : load([from, to].sort().join("-"));
  const [old, now, hunks] = await Promise.all([load(from), load(to), shapes]);
  return { from, to, old, now, hunks: from < to ? hunks : hunks.map(reversed) };
}

function reversed(hunk) {
  const signs = hunk.signs.replace(/[-+]/g, (sign) => (sign === "+" ? "-" : "+"));
  return { title: hunk.title, old: hunk.new, new: hunk.old, signs };
}

function line(diff, sign, old, now) {
  const code = el("code");
  // The only markup that a widget takes from data: Pygments made it, and escaped the code in it.
  code.innerHTML = sign === "-" ? diff.old.lines[old - 1] : diff.now.lines[now - 1];
  return { sign, code, old: sign === "+" ? "" : old, now: sign === "-" ? "" : now };
}

function cell({ sign, code }, ...numbers) {
  const gutters = numbers.map((value) => el("span", { class: "number" }, String(value)));
  return el("div", { class: `row ${KINDS[sign]}` }, gutters, el("span", { class: "sign" }, sign), code);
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
      return view === "split" ? pair(same, { ...same, code: same.code.cloneNode(true) }) : cell(same, same.old, same.now);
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
  return [button(`Show ${count(length, "unchanged line")}`, unfold, { class: "fold" })];
}

function listing(diff, view) {
  const parts = [];
  let [old, now] = [1, 1];
  for (const hunk of diff.hunks) {
    const href = new URL(`${diff.now.folder}/code.py/#L${hunk.new}`, ROOT);
    const heading = el("div", { class: "hunk" }, el("span", {}, hunk.title), el("a", { href }, "whole file"));
    parts.push(...fold(diff, view, old, now, hunk.new - now));
    parts.push(el("div", {}, heading, rows(diff, view, hunk.signs, hunk.old, hunk.new)));
    old = hunk.old + hunk.signs.replaceAll("+", "").length;
    now = hunk.new + hunk.signs.replaceAll("-", "").length;
  }
  parts.push(...fold(diff, view, old, now, diff.now.lines.length + 1 - now));
  return el("div", { class: `listing highlight ${view}`, tabindex: 0 }, el("div", { class: "rows" }, parts));
}

function totals(diff) {
  if (!diff.hunks.length) return "No difference.";
  const signs = diff.hunks.map((hunk) => hunk.signs).join("");
  const [added, removed] = [..."+-"].map((sign) => number(signs.split(sign).length - 1));
  return `${diff.from} to ${diff.to}: ${added} added, ${removed} removed`;
}

function draw(box, diff) {
  const body = el("div");
  const show = (view) => {
    for (const each of switches) each.setAttribute("aria-pressed", each.value === view);
    body.replaceChildren(listing(diff, view));
  };
  const choose = ({ currentTarget }) => {
    remember({ view: currentTarget.value });
    show(currentTarget.value);
  };
  const switches = Object.entries(VIEWS).map(([value, label]) => button(label, choose, { value }));
  const summary = el("span", { class: "totals", role: "status" }, totals(diff));
  show(chosen("view") === "split" ? "split" : "unified");
  box.replaceChildren(el("div", { class: "controls" }, switches, summary), body);
}

export function startDiff(box) {
  loadDiff(box.dataset.from, box.dataset.to).then(
    (diff) => draw(box, diff),
    (error) => box.prepend(failure("the side-by-side view", error)), // The plain listing stays.
  );
}

/** Sets each list from the address, which may say `3`, `S03` or `s03_permissions`. */
function readAddress(lists) {
  const unknown = [];
  lists.forEach((list, index) => {
    const asked = chosen(list.name);
    list.value = `s${asked?.match(/^s?(\d{1,2})(_\w*)?$/)?.[1].padStart(2, "0")}`;
    if (list.value) return;
    list.selectedIndex = index && list.length - 1;
    if (asked) unknown.push(`There is no lesson "${asked}", so this shows ${list.value}.`);
  });
  return unknown.join(" ");
}

export function startCompare(box) {
  const [from, to] = box.querySelectorAll("select");
  const target = box.querySelector(".diff");
  let latest = 0; // A slow answer must not replace that of a later choice.
  const show = () => {
    const turn = ++latest;
    box.querySelector(".notice").textContent = readAddress([from, to]);
    loadDiff(from.value, to.value).then(
      (diff) => turn === latest && draw(target, diff),
      (error) => turn === latest && target.replaceChildren(failure("the diff", error)),
    );
  };
  const choose = (first, second) => {
    remember({ from: first.value, to: second.value }, true);
    show();
  };
  box.addEventListener("change", () => choose(from, to));
  box.querySelector("[name=swap]").addEventListener("click", () => choose(to, from));
  addEventListener("popstate", show);
  show();
}
