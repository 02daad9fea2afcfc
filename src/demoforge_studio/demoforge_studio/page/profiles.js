// The profiles' files, and a field for each key of the running one.

import { $, element, fill, valueOf } from "./dom.js";
import { send, state, watch } from "./link.js";

const fields = new Map();
const chosen = () => $("#profile").value;

/** Not the browser's own dialog, behind which neither Stop nor Escape would reach the page. */
function ask(question, onYes) {
  const dialog = $("#question");
  dialog.querySelector("p").textContent = question;
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "yes" && onYes();
  dialog.show();
}

addEventListener("keydown", ({ key }) => key === "Escape" && $("#question").close(), true);

$("#load").onclick = () => send("load", { name: chosen() });
$("#validate").onclick = () => send("validate", { name: chosen() });
$("#delete").onclick = () => {
  const name = chosen();
  ask(`Delete ${name}.yaml for good?`, () => send("delete", { name }));
};
$("#save").onclick = () => {
  const name = $("#save-as").value.trim().replace(/\.yaml$/, "");
  if (!state.profiles.own.includes(name)) send("save", { name });
  else ask(`Overwrite ${name}.yaml?`, () => send("overwrite", { name }));
};
$("#profile").onchange = () => ($("#delete").disabled = !state.profiles.own.includes(chosen()));

watch(["rig", "profiles"], (rig, { all, folder }) => {
  const wanted = [chosen(), `${rig.profile} (built in)`, rig.profile, all[0]].find((name) => all.includes(name));
  $("#profile").replaceChildren(...all.map((name) => element("option", { value: name }, name)));
  $("#profile").value = wanted;
  $("#profile").onchange();
  $("#save").title = `In ${folder}`;
});

function makeField({ key, value, choices }) {
  const type = { boolean: "checkbox", number: "number", string: "text" }[typeof value];
  const field = choices.length
    ? element("select", {}, ...choices.map((choice) => element("option", {}, choice)))
    : element("input", { type, step: "any", required: type === "number" });
  field.name = key;
  field.onchange = () => field.reportValidity() && send("tune", { key, value: valueOf(field) });
  return field;
}

function build(tuning) {
  const groupOf = ({ key }) => key.split(".").slice(0, -1).join(" ").replace(" settings", "");
  for (const [group, entries] of Map.groupBy(tuning, groupOf)) {
    const rows = entries.map((entry) => {
      fields.set(entry.key, makeField(entry));
      return element("label", { title: entry.help }, entry.key.split(".").pop(), fields.get(entry.key));
    });
    $("#tuning").append(element("details", {}, element("summary", {}, group), ...rows));
  }
}

function refill() {
  for (const { key, value } of state.tuning ?? []) {
    fill(fields.get(key), value);
    if (key.endsWith(".enabled")) fields.get(key).closest("details").classList.toggle("on", value);
  }
}

watch(["tuning"], (tuning) => {
  if (!fields.size) build(tuning);
  refill();
});
// A refusal leaves the profile as it was, and so must the field.
watch(["log"], refill);
