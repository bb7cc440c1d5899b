// Lets a reader enlarge a diagram that a narrow screen has shrunk. diagrams.css sets the sizes.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function makeEnlargeable(image) {
  const paragraph = image.parentElement;
  const button = element("button", { type: "button" }, "Enlarge");
  const hint = element("span", {}, "Scroll sideways for the rest.");
  const controls = element("div", { className: "controls" }, button, hint);
  const picture = element("div", { className: "picture", role: "group", ariaLabel: "Diagram" }, image);
  const diagram = element("div", { className: "diagram" }, controls, picture);
  paragraph.replaceWith(diagram);

  function toggle() {
    const enlarged = diagram.classList.toggle("enlarged");
    button.textContent = enlarged ? "Shrink to fit" : "Enlarge";
    picture.tabIndex = enlarged ? 0 : -1; // With the focus, the arrow keys scroll it.
  }

  button.addEventListener("click", toggle);
  image.addEventListener("click", (event) => {
    const along = event.offsetX / image.width;
    toggle();
    picture.scrollLeft = along * image.width - picture.clientWidth / 2; // Show what was touched.
  });
}

for (const image of document.querySelectorAll('.md-typeset p > img[src$=".svg"]')) {
  const standsAlone = image.parentElement.childNodes.length === 1;
  if (standsAlone) makeEnlargeable(image);
}
