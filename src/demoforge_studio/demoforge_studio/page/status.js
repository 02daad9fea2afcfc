// The rig's state, as the operator's page and the headset's both show it.

import { $, element } from "./dom.js";
import { watch } from "./link.js";
import "./sound.js";

const OUTCOME_TONES = { kept: "good", damaged: "bad" };
const MAX_LINES = 3;

/** One stall gives a line for each stream, and those must not hide the scene or the other takes. */
function summary(lines) {
  if (lines.length <= MAX_LINES) return lines;
  return [...lines.slice(0, MAX_LINES - 1), `and ${lines.length - MAX_LINES + 1} more`];
}

watch(["rig"], (rig) => {
  $("#subject").textContent = `${rig.task} · ${rig.robot}${rig.real ? " (real)" : ""}`;
});

watch(["arms"], (arms) => {
  const line = ({ name, mode, tone, note, next }) =>
    element(
      "div",
      {},
      element("span", { className: `badge ${tone}` }, `${name}: ${mode}`),
      element("p", { className: "warn" }, note),
      element("p", { className: "next" }, next),
    );
  $("#arms").replaceChildren(...arms.map(line));
});

watch(["take"], ({ name }) => {
  $("#recording").textContent = name && `● Recording ${name}`;
  document.body.classList.toggle("recording", Boolean(name));
});

watch(["alerts"], (alerts) => {
  const banner = ({ kind, title, lines }) =>
    element("div", { className: kind }, element("h2", {}, title), ...summary(lines).map((line) => element("div", {}, line)));
  $("#alerts").replaceChildren(...alerts.map(banner));
});

watch(["ended"], (takes) => {
  const badge = (tone, text) => element("span", { className: `badge ${tone}` }, text);
  const check = (passed) => (passed ? badge("good", "check passed") : badge("bad", "check failed"));
  const row = ({ name, outcome, passed, causes }) =>
    element(
      "li",
      { title: causes.join("\n") },
      element("div", {}, name, badge(OUTCOME_TONES[outcome] ?? "", outcome), passed === null ? "" : check(passed)),
      ...summary(causes).map((cause) => element("p", {}, cause)),
    );
  $("#ended").replaceChildren(...takes.map(row));
});

watch(["success"], (success) => {
  $("#success").textContent = success === null ? "" : success ? "✓ Task done" : "Not done yet";
  $("#success").classList.toggle("good", Boolean(success));
});

watch(["takes"], ({ takes, pending }) => {
  const building = Number(pending) ? `, ${pending} being built` : "";
  $("#takes").textContent = takes === null ? "" : `${takes} ${takes === "1" ? "take" : "takes"}${building}`;
});

watch(["faults"], (faults) => {
  const line = ({ node, text, bad }) => element("li", { className: bad ? "bad" : "warn" }, `${node}: ${text}`);
  $("#faults").replaceChildren(...faults.map(line));
});
