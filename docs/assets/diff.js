// Shows the diff of any two lessons, unified or side by side, from oneloop/site/diffs.py's data.

import { chosenChain, loadFrom, startChains } from "./chains.js";
import { drawSections, reveal, sectionsOf, sizeOf } from "./hunks.js";
import { button, chosen, el, failure, number, remember } from "./page.js";
import { offerTwin } from "./twins.js";

const VIEWS = { unified: "Unified", split: "Side by side" };
const LINES_IN_VIEW = 200; // changed lines; a longer step begins folded

async function loadDiff(chain, from, to) {
  const shapes = from === to ? [] : loadFrom(chain, [from, to].sort().join("-"));
  const [old, now, hunks] = await Promise.all([loadFrom(chain, from), loadFrom(chain, to), shapes]);
  return { chain, from, to, old, now, hunks: from < to ? hunks : hunks.map(reversed) };
}

function reversed(hunk) {
  const signs = hunk.signs.replace(/[-+]/g, (sign) => (sign === "+" ? "-" : "+"));
  return { ...hunk, old: hunk.new, new: hunk.old, signs };
}

function totals(diff) {
  if (!diff.hunks.length) return "No difference.";
  const [added, removed] = sizeOf(diff.hunks).map(number);
  return `${diff.from} to ${diff.to}: ${added} added, ${removed} removed`;
}

/** `open` says for each section whether it begins open. */
function draw(box, diff, open) {
  const body = el("div", { class: "sections" });
  const folds = () => [...body.querySelectorAll("details")];
  const show = (view, opened) => {
    for (const each of switches) each.setAttribute("aria-pressed", each.value === view);
    body.replaceChildren(...drawSections(diff, view, opened));
  };
  const choose = ({ currentTarget }) => {
    remember({ view: currentTarget.value });
    show(currentTarget.value, folds().map((each) => each.open));
  };
  const openAll = (wanted) => () => folds().forEach((each) => (each.open = wanted));
  const switches = Object.entries(VIEWS).map(([value, label]) => button(label, choose, { value }));
  const all = [button("Open all", openAll(true)), button("Fold all", openAll(false))];
  const summary = el("span", { class: "totals", role: "status" }, totals(diff));
  show(chosen("view") === "split" ? "split" : "unified", open);
  box.replaceChildren(el("div", { class: "controls" }, switches, all, summary), body);
}

/** minimal.py's step is read whole. A long one opens only where the reading starts. */
function openAtFirst(diff) {
  const [added, removed] = sizeOf(diff.hunks);
  const isShort = added + removed <= LINES_IN_VIEW;
  const [start] = diff.plugs;
  const holdsStart = (hunk) => hunk.new <= start && start < hunk.new + hunk.signs.replaceAll("-", "").length;
  return sectionsOf(diff).map(({ title, hunks }) => {
    if (diff.chain === "minimal") return true;
    return title !== "Imports" && (isShort || hunks.some(holdsStart));
  });
}

export async function startDiff(box) {
  const { chain, from, to, guide } = box.dataset;
  let diff;
  try {
    diff = { ...(await loadDiff(chain, from, to)), ...JSON.parse(guide) };
  } catch (error) {
    return box.prepend(failure("the side-by-side view", error)); // The plain listing stays.
  }
  draw(box, diff, openAtFirst(diff));
  for (const entry of document.querySelectorAll(".new-code [data-name]")) offerTwin(entry, entry.dataset.name, diff);
  addEventListener("hashchange", () => reveal(box));
  reveal(box);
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
    loadDiff(chosenChain(), from.value, to.value).then(
      (diff) => turn === latest && draw(target, diff, sectionsOf(diff).map(() => true)),
      (error) => turn === latest && target.replaceChildren(failure("the diff", error)),
    );
  };
  const choose = (first, second) => {
    remember({ from: first.value, to: second.value }, true);
    show();
  };
  box.addEventListener("change", () => choose(from, to));
  box.querySelector("[name=swap]").addEventListener("click", () => choose(to, from));
  startChains(box, show);
}
