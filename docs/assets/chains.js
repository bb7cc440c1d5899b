// The choice between minimal.py and code.py, which the address keeps as `file`.

import { chosen, load, remember } from "./page.js";

/** An address that does not say means code.py. */
export const chosenChain = () => (/^minimal(\.py)?$/.test(chosen("file")) ? "minimal" : "code");

export const loadFrom = (chain, name) => load(chain === "minimal" ? `${name}-minimal` : name);

/** Calls `show` now, and whenever the choice or the address changes. */
export function startChains(box, show) {
  const buttons = box.querySelectorAll(".chains button");
  const update = () => {
    const chain = chosenChain();
    for (const each of buttons) each.setAttribute("aria-pressed", each.value === chain);
    for (const part of box.querySelectorAll("[data-chain]")) part.hidden = part.dataset.chain !== chain;
    show();
  };
  for (const each of buttons) {
    each.addEventListener("click", () => {
      remember({ file: each.value }, true);
      update();
    });
  }
  addEventListener("popstate", update);
  update();
}
