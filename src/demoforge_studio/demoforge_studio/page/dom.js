// Text only ever enters the page as text nodes, so none of it can be markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function graphic(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Shows a value in a field, unless someone is changing it there. */
export function fill(field, value) {
  if (field.type === "checkbox") field.checked = value;
  else if (field !== document.activeElement) field.value = value ?? "";
}

export function valueOf(field) {
  if (field.type === "checkbox") return field.checked;
  return ["number", "range"].includes(field.type) ? field.valueAsNumber : field.value;
}

const NAMES = { " ": "space", PageUp: "page_up", PageDown: "page_down" };

/** As a keymap names it. */
export const keyName = (event) => NAMES[event.key] ?? event.key.replace("Arrow", "").toLowerCase();

/** `press` returns whether the key was its own. viser never sees one: it would move the view. */
export function onKeys(press) {
  let byPointer = true;
  const listener = (event) => {
    const typing = event.target.matches("input:is([type=text], [type=number], [type=search]), select, dialog *");
    const shortcut = event.ctrlKey || event.metaKey || event.altKey;
    event.stopPropagation();
    byPointer = false;
    if (event.key === "Escape" || (typing && event.key === "Enter")) event.target.blur?.();
    if (event.key !== "Escape" && (typing || shortcut)) return;
    if (!event.defaultPrevented && press(keyName(event), event)) event.preventDefault();
  };
  addEventListener("keydown", listener, true);
  addEventListener("pointerdown", () => (byPointer = true), true);
  // After a click, keys are the page's again. One who is stepping through a field keeps them.
  addEventListener("change", ({ target }) => byPointer && target.type !== "number" && target.blur());
}
