// What is known of the open take, and the buttons that mark it.

import { $, $$, element } from "./dom.js";
import { send, state, watch } from "./link.js";
import { badges } from "./listing.js";

const here = () => Number(state.clock.t.toFixed(3));
const MARKS = { keep: "keep", reject: "reject", undo: "undo", "cut-start": "start_here", "cut-end": "end_here", uncut: "whole" };
let boundaries;

for (const [id, type] of Object.entries(MARKS)) $(`#${id}`).onclick = () => send(type);

$("#divide").onclick = () => {
  const fields = $$("#subtasks input");
  if (!fields.every((field) => field.reportValidity())) return;
  const timesOf = (arm) => fields.filter((field) => field.name === arm).map((field) => field.valueAsNumber);
  send("subtasks", { take: state.take.name, ends_s: Object.fromEntries(Object.keys(state.take.signals).map((arm) => [arm, timesOf(arm)])) });
};

function boundary(arm, label, time) {
  const value = time?.toFixed(2) ?? "";
  const field = element("input", { type: "number", name: arm, step: "any", min: 0, required: true, value });
  const button = element("button", { onclick: () => (field.value = here()) }, "Here");
  return element("div", { className: "buttons" }, element("label", {}, label, field), button);
}

watch(["take", "marks", "list"], ({ name }, marks, { rows }) => {
  const damaged = rows.find((row) => row.name === name)?.damaged ?? marks.problems.length > 0;
  $("#verdict").replaceChildren(...badges({ ...marks, damaged, problems: [] }));
});

watch(["take", "marks"], ({ name, signals, hint, duration_s }, marks) => {
  $("#name").textContent = name;
  const facts = ["instruction", "operator", "source", "notes"].filter((key) => marks[key]);
  $("#facts").replaceChildren(...facts.flatMap((key) => [element("dt", {}, key), element("dd", {}, marks[key])]));
  const whole = marks.start_s === null && marks.end_s === null;
  const [start, end] = [marks.start_s ?? 0, marks.end_s ?? duration_s];
  $("#trim").textContent = whole ? "" : `${start.toFixed(2)} to ${end.toFixed(2)} s`;
  $("#uncut").disabled = whole;
  $("#marks").hidden = false;
  // Another mark must not wipe times that have been typed and not saved.
  if (boundaries === (boundaries = JSON.stringify([name, marks.ends_s]))) return;
  const arms = Object.entries(signals);
  const rowsOf = ([arm, names]) =>
    names.map((signal, index) => boundary(arm, arms.length > 1 ? `${arm}: ${signal}` : signal, marks.ends_s[arm]?.[index]));
  $("#subtasks").replaceChildren(...arms.flatMap(rowsOf));
  $("#divide").hidden = !$("#subtasks").children.length;
  $("#hint").textContent = hint || ($("#divide").hidden ? "The task has only one." : "");
});

watch(["take", "issues"], ({ notes }, issues) => {
  const found = issues?.map(({ text, bad }) => element("li", { className: bad ? "bad" : "warn" }, text));
  const lines = found?.length ? found : [element("li", {}, found ? "None found." : "Checking…")];
  $("#issues").replaceChildren(...lines, ...notes.map((note) => element("li", {}, note)));
});
