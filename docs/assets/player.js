// The player on a page of the site: which run it shows, and the address that leads back to it.

import { button, chosen, el, failure, load, remember } from "./page.js";
import { chosenStep, play } from "./trace.js";

const ANCHOR = "step-through-the-demo";

/** Keeps a step in the address. With the anchor, a link to that address opens at the player. */
function rememberStep(choices) {
  history.replaceState(null, "", `#${ANCHOR}`);
  remember(choices);
}

/** Why a demo, or a part of it, has no recording. */
const unrecorded = (reason) =>
  el("p", { class: "skipped" }, `Not recorded on the machine that built this site: ${reason[0].toLowerCase()}${reason.slice(1)}`);

/** The player of a page of the site. `data-files` names the agents that it has a run of. */
export async function startPlayer(box) {
  const files = box.dataset.files.split(" ");
  const chosenFile = () => files.find((each) => [each, `${each}.py`].includes(chosen("file"))) ?? files[0];
  const choose = (file) => () => {
    rememberStep({ file, step: 1 });
    return open();
  };
  const switches = files.map((file) => button(`${file}.py`, choose(file), { value: file }));
  const choice = el("div", { class: "controls files", role: "group", "aria-label": "File" }, "The run of", switches);
  const screen = el("div", { class: "screen" });
  let shown;

  async function open() {
    const file = chosenFile();
    const mine = { file };
    shown = mine;
    for (const each of switches) each.setAttribute("aria-pressed", each.value === file);
    const inner = el("div");
    try {
      const trace = await load(`${box.dataset.lesson}-trace${file === "minimal" ? "-minimal" : ""}`);
      if (shown !== mine) return; // The reader has chosen again.
      screen.replaceChildren(...trace.skipped.map(unrecorded), inner);
      const onMove = (step) => rememberStep(files.length > 1 ? { file, step } : { step });
      if (trace.steps.length > 0) mine.player = play(inner, trace, onMove);
    } catch (error) {
      if (shown === mine) screen.replaceChildren(failure("the recording", error));
    }
  }

  box.replaceChildren(...(files.length > 1 ? [choice, screen] : [screen]));
  addEventListener("popstate", () => (shown.file === chosenFile() ? shown.player?.show(chosenStep()) : open()));
  await open();
  // The page was shorter when the browser scrolled it.
  if (chosen("step") && ["", `#${ANCHOR}`].includes(location.hash)) box.scrollIntoView({ behavior: "instant" });
}
