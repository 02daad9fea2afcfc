// What is known of the open take, and the buttons that mark it.

import { $, element } from "./dom.js";
import { send, watch } from "./link.js";
import { badges, findingLine, measured } from "./listing.js";

const MARKS = { keep: "keep", reject: "reject", undo: "undo", "cut-start": "start_here", "cut-end": "end_here", uncut: "whole" };

for (const [id, type] of Object.entries(MARKS)) $(`#${id}`).onclick = () => send(type);

watch(["row", "measures"], (row, measures) => {
  $("#verdict").replaceChildren(...badges({ ...row, problems: [] }));
  const cells = ([name, { label, meaning, needs }]) => [
    element("dt", { title: meaning }, label),
    element("dd", { title: row.measures?.[name] === null ? `It needs ${needs}` : meaning }, measured(row, name)),
  ];
  $("#measures").replaceChildren(...Object.entries(measures).flatMap(cells));
});

watch(["take", "marks"], ({ name, duration_s }, marks) => {
  $("#name").textContent = name;
  const facts = ["instruction", "operator", "source", "notes"].filter((key) => marks[key]);
  $("#facts").replaceChildren(...facts.flatMap((key) => [element("dt", {}, key), element("dd", {}, marks[key])]));
  const whole = marks.start_s === null && marks.end_s === null;
  const [start, end] = [marks.start_s ?? 0, marks.end_s ?? duration_s];
  $("#trim").textContent = whole ? "" : `${start.toFixed(2)} to ${end.toFixed(2)} s`;
  $("#uncut").disabled = whole;
  $("#marks").hidden = false;
});

watch(["take", "findings"], ({ notes }, { lines, skipped }) => {
  const plain = (text) => element("li", {}, text);
  $("#issues").replaceChildren(...lines.map(findingLine), ...notes.map(plain));
  $("#skipped").hidden = !skipped.length;
  $("#skipped ul").replaceChildren(...skipped.map(plain));
});
