// The operator's buttons and keys.

import { $, $$, element, onKeys } from "./dom.js";
import { send, state, watch } from "./link.js";
import { allowDrags, onDrag, viewYaw } from "./viewer.js";
import "./cameras.js";
import "./debug.js";
import "./profiles.js";

const REPEAT_MS = 50;
const LABELS = { up: "↑", down: "↓", left: "←", right: "→", page_up: "PgUp", page_down: "PgDn", escape: "Esc" };
// Moves, by the key's place: Shift changes its name between its press and its release.
const held = new Map();

function showPanel(name) {
  for (const tab of $$("nav button")) tab.ariaSelected = tab.dataset.panel === name;
  for (const panel of $$("section[data-panel]")) panel.hidden = panel.dataset.panel !== name;
}

function hold() {
  send("hold", { moves: [...held.values()], view_yaw: viewYaw() });
}

function releaseAll() {
  if (!held.size) return;
  held.clear();
  hold();
}

function act(action) {
  // It goes to the studio in any case, since any key stops an arm that is going home.
  send("act", { action });
  if (action === "help") {
    showPanel("operate");
    $("#all-keys").open = !$("#all-keys").open;
  } else if (["operator", "instruction", "notes"].includes(action)) {
    showPanel("operate");
    $("#labels").open = true;
    $(`#${action}`).focus();
  }
}

/** The keys that do any of these. One is enough for a button. */
function keysFor(actions, most = Infinity) {
  const bound = Object.entries(state.rig.keys).sort(([a], [b]) => (a in LABELS) - (b in LABELS));
  const keysOf = (action) => bound.filter(([, each]) => each === action).slice(0, most);
  return actions.flatMap(keysOf).map(([key]) => element("kbd", {}, LABELS[key] ?? key));
}

onKeys((key, event) => {
  if (!state.rig || key === "shift") return false;
  const action = state.rig.keys[key] ?? "";
  const moves = state.rig.moves.includes(action);
  if (event.repeat) return Boolean(action);
  if (moves) held.set(event.code, action) && hold();
  act(moves ? "" : action);
  return Boolean(action);
});
addEventListener("keyup", (event) => held.delete(event.code) && hold(), true);
// macOS tells of no release while Meta is down.
addEventListener("keydown", (event) => event.metaKey && releaseAll(), true);
addEventListener("blur", releaseAll);
watch(["driven", "engaged", "control"], releaseAll);
setInterval(() => held.size && hold(), REPEAT_MS);
onDrag((marker, pose) => send("drag", { marker, pose }));
watch(["control"], (control) => allowDrags(control === "yours"));

for (const tab of $$("nav button")) tab.onclick = () => showPanel(tab.dataset.panel);
for (const button of $$("[data-action]")) {
  button.onclick = ({ detail: clicks }) => {
    // A double click must neither confirm a long way home, nor engage where Disengage just was.
    if (clicks < 2 || !["engage", "home", "reset"].includes(button.dataset.action)) act(button.dataset.action);
    button.blur();
  };
}
for (const field of $$("#labels input")) {
  field.onchange = () => send("label", { name: field.id, text: field.value });
}

watch(["instruction"], (instruction) => {
  $("#goal").textContent = $("#instruction").placeholder = instruction;
});

watch(["hints"], (hints) => $("#hints").replaceChildren(...hints.map((hint) => element("li", {}, hint))));
watch(["folder"], (folder) => ($("#folder").textContent = `Takes are saved in ${folder}`));

watch(["rig"], (rig) => {
  $("#sides").textContent = rig.isInput ? "" : "The sides are as seen from behind the robot.";
  Object.assign($("#reset").dataset, { action: rig.real ? "home" : "reset" });
  $("#reset span").textContent = rig.real ? "Go home" : "Reset";
  for (const place of $$("[data-keys]")) {
    const actions = place.dataset.keys.split(" ");
    place.replaceChildren(...keysFor(actions, 1));
  }
  for (const button of $$("button[data-action]")) {
    const actions = [button.dataset.toggle, button.dataset.action];
    button.replaceChildren(button.querySelector("span"), ...keysFor(actions).slice(0, 1));
  }
  $("#moving").hidden = $("#grip").hidden = !Object.values(rig.keys).includes("grip");
  for (const row of $$(".several")) row.hidden = rig.arms < 2;
  $("#mouse").hidden = $("#vr-link").hidden = !rig.isInput;
  $("nav [data-panel=profile]").hidden = !rig.profile;
  const rows = Object.entries(rig.actions).map(([action, meaning]) => [keysFor([action]), meaning]);
  const cells = ([keys, meaning]) => (keys.length ? [element("dt", {}, ...keys), element("dd", {}, meaning)] : []);
  $("#all-keys dl").replaceChildren(...rows.flatMap(cells));
});

watch(["driven", "take"], (driven, take) => {
  [$("#engage").hidden, $("#disengage").hidden] = [driven, !driven];
  [$("#start").hidden, $("#keep").hidden] = [Boolean(take.name), !take.name];
  $("#keep span").textContent = take.damaged ? "End take" : "Keep";
  $("#keep").classList.toggle("keep", !take.damaged);
  $("#discard").disabled = !take.name;
});

watch(["rig", "part", "sliders"], (rig, part, sliders) => {
  $("#part").textContent = !rig.isInput ? "hand" : part === "base" ? part : `${part} hand`;
  $("#grip span").textContent = !rig.isInput ? "Grip" : sliders[part]?.trigger >= 0.5 ? "Open" : "Close";
});

watch(["rates"], (rates) => {
  const cells = ([topic, rate]) => [element("dd", {}, topic), element("dt", {}, `${rate} Hz`)];
  $("#rates").replaceChildren(...Object.entries(rates).flatMap(cells));
});
