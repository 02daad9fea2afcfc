// The open take's subtask boundaries. What is typed is a draft, until the studio has saved it.

import { $, $$, element } from "./dom.js";
import { send, state, watch } from "./link.js";

// By take: each field's text, and a number by which the studio says that it is saved.
let drafts = {};
let built;
const fields = () => $$("#subtasks input");
const storageKey = () => `subtask drafts of ${state.folder}`;

/** In the browser's storage, so that closing the tab loses none. */
function setDraft(take, draft) {
  if (draft) drafts[take] = draft;
  else delete drafts[take];
  localStorage.setItem(storageKey(), JSON.stringify(drafts));
}

function noteTyping() {
  const { take } = state.subtasks;
  setDraft(take, { texts: fields().map((field) => field.value), number: Math.max(Date.now(), (drafts[take]?.number ?? 0) + 1) });
  showDrafts();
}

/** A draft with an empty field waits, and says so if the reviewer asked for it to be saved. */
function save(asked) {
  const { take, signals } = state.subtasks;
  if (!fields().every((field) => (asked ? field.reportValidity() : field.validity.valid))) return;
  const timesOf = (arm) => fields().filter((field) => field.name === arm).map((field) => field.valueAsNumber);
  const ends_s = Object.fromEntries(Object.keys(signals).map((arm) => [arm, timesOf(arm)]));
  send("subtasks", { take, ends_s, draft: drafts[take]?.number ?? 0 });
}

function boundary(take, arm, label) {
  const field = element("input", { type: "number", name: arm, step: "any", min: 0, required: true, oninput: noteTyping });
  // Enter leaves the field too. One that goes with its take leaves its draft.
  field.onblur = () => state.subtasks.take === take && drafts[take] && save(false);
  const here = () => {
    field.value = Number(state.clock.t.toFixed(3));
    noteTyping();
    save(false);
  };
  return element("div", { className: "buttons" }, element("label", {}, label, field), element("button", { onclick: here }, "Here"));
}

function showDrafts() {
  const { take, origin } = state.subtasks;
  const [draft, others] = [drafts[take], Object.keys(drafts).filter((name) => name !== take)];
  Object.assign($("#origin"), { textContent: draft ? "not saved" : origin, className: draft ? "warn" : "" });
  for (const field of fields()) field.classList.toggle("draft", Boolean(draft));
  $("#revert").hidden = !draft;
  $("#unsaved").textContent = others.length ? `Subtask times are not saved in ${others.join(", ")}.` : "";
}

function show() {
  if (!state.subtasks) return;
  const { take, signals, ends_s, hint } = state.subtasks;
  const arms = Object.entries(signals);
  if (built !== (built = JSON.stringify([take, signals]))) {
    const rowsOf = ([arm, names]) => names.map((signal) => boundary(take, arm, arms.length > 1 ? `${arm}: ${signal}` : signal));
    $("#subtasks").replaceChildren(...arms.flatMap(rowsOf));
  }
  const known = arms.flatMap(([arm, names]) => names.map((_, index) => ends_s[arm]?.[index]?.toFixed(2)));
  fields().forEach((field, index) => {
    const text = (drafts[take]?.texts ?? known)[index] ?? "";
    if (field.value !== text) field.value = text;
  });
  $("#divide").hidden = !known.length;
  $("#hint").textContent = hint;
  showDrafts();
}

$("#divide").onclick = () => save(true);
// Or the field would save its draft as it lost the focus to this button.
$("#revert").onpointerdown = (event) => event.preventDefault();
$("#revert").onclick = () => {
  setDraft(state.subtasks.take, null);
  show();
};

watch(["folder"], () => (drafts = JSON.parse(localStorage.getItem(storageKey()) ?? "{}")));
watch(["saved"], (saved) => {
  for (const [take, number] of Object.entries(saved)) if (drafts[take]?.number === number) setDraft(take, null);
  show();
});
watch(["subtasks"], show);
