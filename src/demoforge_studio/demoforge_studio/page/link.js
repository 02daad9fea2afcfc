// The values that the studio shows, and the way back to it.

import { $, element } from "./dom.js";

const worker = new Worker("/link-worker.js");
const watchers = [];
const CONTROL = {
  yours: ["You have control", "Give up control"],
  taken: ["Watching: another browser has control", ""],
  free: ["Watching", "Take control"],
  offline: ["The studio is not running", ""],
};
// A tab takes control that is free, unless it gave it up, has seen another have it, or was left
// open from an earlier studio.
let wanted = !sessionStorage.leftOpen;
delete sessionStorage.leftOpen;

export const state = {};

export function send(type, fields = {}) {
  if (state.control === "yours") worker.postMessage({ type, ...fields });
}

/** Needs no control. */
export function stop() {
  worker.postMessage({ type: "stop" });
}

/** Calls `show` with these values, whenever one changes and all are known. */
export function watch(keys, show) {
  const update = () => keys.every((key) => key in state) && show(...keys.map((key) => state[key]));
  watchers.push({ keys, update });
  update();
}

worker.onmessage = ({ data }) => {
  if (state.run && data.run && data.run !== state.run) {
    worker.terminate();
    sessionStorage.leftOpen = true;
    return location.reload();
  }
  Object.assign(state, data);
  for (const { keys, update } of watchers) if (keys.some((key) => key in data)) update();
};

watch(["control"], (control) => {
  if (control === "taken") wanted = false;
  if (control === "free" && wanted) worker.postMessage({ type: "claim" });
  document.body.dataset.control = control;
  [$("#control").textContent, $("#hand-over").textContent] = CONTROL[control];
  for (const part of document.querySelectorAll("fieldset")) part.disabled = control !== "yours";
});

$("#hand-over").onclick = () => {
  wanted = state.control !== "yours";
  worker.postMessage({ type: wanted ? "claim" : "release" });
};

watch(["log"], (lines) =>
  $("#log").replaceChildren(
    ...lines.map((line) => element("li", { className: line.bad ? "bad" : "" }, line.text)),
  ),
);
