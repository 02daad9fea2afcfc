// The rig's state, as the operator's page and the headset's both show it.

import { $, element } from "./dom.js";
import { watch } from "./link.js";
import "./sound.js";

const TONES = { Engaged: "good", Approaching: "good", Fault: "bad", Waiting: "" };

watch(["rig"], (rig) => {
  $("#subject").textContent = `${rig.task} · ${rig.robot}${rig.real ? " (real)" : ""}`;
});

watch(["arms"], (arms) => {
  const line = ({ name, mode, note }) =>
    element(
      "div",
      {},
      element("span", { className: `badge ${TONES[mode] ?? "calm"}` }, `${name}: ${mode}`),
      element("p", { className: "warn" }, note),
    );
  $("#arms").replaceChildren(...arms.map(line));
});

watch(["take"], ({ name }) => {
  $("#recording").textContent = name && `● Recording ${name}`;
  document.body.classList.toggle("recording", Boolean(name));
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
