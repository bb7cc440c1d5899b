// What the widgets share: elements, data, and the page's address.

// Found from this file's own address, so that the site works under any path.
export const ROOT = new URL("..", import.meta.url);

/** An element. Strings among the children become text, never markup. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const button = (label, click, attributes = {}) =>
  el("button", { type: "button", click, ...attributes }, label);

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export async function load(name) {
  const response = await fetch(new URL(`data/${name}.json`, ROOT));
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response.json();
}

export const failure = (what, error) =>
  el("p", { class: "notice", role: "alert" }, `Could not load ${what}: ${error.message}. Reload to try again.`);

export const chosen = (name) => new URLSearchParams(location.search).get(name)?.trim().toLowerCase();

/** Keep choices in the address. With `step`, the Back button undoes them. */
export function remember(choices, step = false) {
  const address = new URL(location);
  for (const [name, value] of Object.entries(choices)) address.searchParams.set(name, value);
  history[step ? "pushState" : "replaceState"](null, "", address);
}
