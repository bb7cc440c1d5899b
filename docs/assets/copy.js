// The button that copies a whole file from its listing.

import { button, el } from "./page.js";

export function startCopy(listing) {
  const { file, noFinalNewline } = listing.dataset;
  const status = el("span", { role: "status" });
  const copy = async () => {
    const lines = [...listing.querySelectorAll("code")].map((code) => code.textContent);
    try {
      await navigator.clipboard.writeText(lines.join("\n") + (noFinalNewline === undefined ? "\n" : ""));
      status.textContent = "Copied.";
    } catch {
      // A page that came over plain HTTP has no clipboard.
      getSelection().selectAllChildren(listing);
      status.textContent = "The browser refused. The file is selected, so copy it with the keyboard or the menu.";
    }
  };
  listing.before(el("div", { class: "controls" }, button(`Copy ${file}`, copy), status));
}
