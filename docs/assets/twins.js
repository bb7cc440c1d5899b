// Puts a definition from code.py beside the one of the same name in minimal.py.

import { loadFrom } from "./chains.js";
import { button, count, el, failure } from "./page.js";
import { codeOf, gutter, listing, row } from "./rows.js";

async function side(lesson, chain, [first, last]) {
  const { lines } = await loadFrom(chain, lesson);
  const own = lines.slice(first - 1, last);
  const title = el("div", { class: "place" }, `${chain}.py: ${count(own.length, "line")}`);
  return listing([title, ...own.map((html, index) => row({ class: "row" }, gutter(first + index), codeOf(html)))]);
}

/** If `name` has a twin, gives `heading` a button that shows the two under it. */
export function offerTwin(heading, name, { to, chain, twins = {} }) {
  if (!Object.hasOwn(twins, name)) return;
  const panel = el("div", { class: "twins" });
  const toggle = async ({ currentTarget }) => {
    const opening = !panel.isConnected;
    currentTarget.setAttribute("aria-expanded", opening);
    if (!opening) return panel.remove();
    heading.after(panel);
    const sides = ["minimal", "code"].map((each) => side(to, each, twins[name][each]));
    panel.replaceChildren(...(await Promise.all(sides).catch((error) => [failure("the two versions", error)])));
  };
  const other = chain === "code" ? "minimal" : "code";
  heading.append(button(`beside ${other}.py`, toggle, { class: "twin", "aria-expanded": "false" }));
}
