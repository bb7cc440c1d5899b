// Starts the widgets that a page holds. Their HTML and data come from oneloop/site/.

import { copyCommandsOnly } from "./commands.js";
import { startCopy } from "./copy.js";
import { startCompare, startDiff } from "./diff.js";
import { startBlame, startLoop } from "./history.js";
import { startPlayer } from "./player.js";
import { markListing } from "./words.js";

const WIDGETS = {
  ".diff[data-from]": startDiff,
  ".compare": startCompare,
  ".blame": startBlame,
  ".loop": startLoop,
  ".player": startPlayer,
  ".solution .listing": markListing,
  ".listing[data-file]": startCopy,
  ".language-console": copyCommandsOnly,
};

for (const [selector, start] of Object.entries(WIDGETS)) {
  document.querySelectorAll(selector).forEach((box) => start(box));
}

// The theme leaves its search dialog without a name, and its scrolling boxes out of Tab's reach.
document.querySelector(".md-search")?.setAttribute("aria-label", "Search");
for (const box of document.querySelectorAll(".md-typeset table, .md-typeset pre > code")) {
  box.tabIndex = 0;
}
