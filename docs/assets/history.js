// The filter of "Who added this line", and the slider of agent_loop.

import { startChains } from "./chains.js";
import { chosen, remember } from "./page.js";

const touchedBy = (row, lesson) =>
  row.dataset.by === lesson || row.querySelector(".changes")?.textContent.includes(lesson);

export function startBlame(box) {
  const buttons = [...box.querySelectorAll(".legend button")];
  const show = () => {
    const lesson = chosen("lesson");
    const known = buttons.some((each) => each.value === lesson);
    for (const each of buttons) each.setAttribute("aria-pressed", each.value === lesson);
    for (const row of box.querySelectorAll(".row")) row.hidden = known && !touchedBy(row, lesson);
  };
  for (const each of buttons) {
    each.addEventListener("click", () => {
      remember({ lesson: chosen("lesson") === each.value ? "all" : each.value });
      show();
    });
  }
  startChains(box, show);
  // The browser looked for the line while minimal.py's listing was still hidden.
  if (location.hash.startsWith("#minimal-")) document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

export function startLoop(box) {
  const slider = box.querySelector("input");
  const frames = () => [...box.querySelectorAll("[data-chain]:not([hidden]) .frame")];
  const current = () => frames()[slider.value - 1];
  const show = () => {
    for (const frame of frames()) frame.hidden = frame !== current();
    slider.setAttribute("aria-valuetext", current().querySelector("a").textContent);
  };
  slider.addEventListener("input", show);
  slider.addEventListener("change", () => remember({ lesson: current().dataset.lesson }));
  startChains(box, () => {
    slider.value = frames().findIndex((frame) => frame.dataset.lesson === chosen("lesson")) + 1;
    show();
  });
}
