// Stops the arm from any tab. It does not wait for the 3D view, which may never load.

import { $, keyName } from "./dom.js";
import { state, stop } from "./link.js";

// Someone who hammers the toggle to stop the arm must not engage it with every second press.
const HAMMERING_MS = 800;
let toggledAt = -Infinity;
let escapeIsDown = false;

function asksForStop(event) {
  if (event.key === "Escape") return true;
  if (event.target.matches("input[type=text]") || event.ctrlKey || event.metaKey || event.altKey) return false;
  const action = state.rig?.keys[keyName(event)];
  const canEngage = state.control === "yours" && "engages" in document.body.dataset;
  if (action === "disengage") return true;
  if (action === "toggle_engage") {
    const hammered = event.timeStamp - toggledAt < HAMMERING_MS;
    toggledAt = event.timeStamp;
    // As a toggle, it would engage an arm that has disengaged by itself since the page's last news.
    return hammered || state.engaged || !canEngage;
  }
  return event.key === " " && !canEngage;
}

function onKeyDown(event) {
  if (!asksForStop(event)) return;
  // Which also tells the page's other keys that this one is taken.
  event.preventDefault();
  escapeIsDown ||= event.key === "Escape";
  if (!event.repeat) stop();
}

/** An open drop-down list keeps the press of Escape to itself, and the page gets only the release. */
function onKeyUp({ key }) {
  if (key !== "Escape") return;
  if (!escapeIsDown) stop();
  escapeIsDown = false;
}

addEventListener("keydown", onKeyDown, true);
addEventListener("keyup", onKeyUp, true);
addEventListener("blur", () => (escapeIsDown = false));
// At the press, since a hurried hand may slide off the button. A screen reader only clicks.
$("#stop").onpointerdown = stop;
$("#stop").onclick = ({ detail, currentTarget }) => {
  if (!detail) stop();
  currentTarget.blur();
};
