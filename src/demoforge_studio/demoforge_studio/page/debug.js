// Debug mode's sliders, and the choice of frames and drop lines.

import { $, $$, element, fill, valueOf } from "./dom.js";
import { send, state, watch } from "./link.js";

const REPEAT_MS = 50;
const pushed = new Map();
const choices = $$("[data-view]");
const sliders = $$("input[data-control]");
const slide = ({ dataset }, value) => send("slide", { side: dataset.side, control: dataset.control, value });

for (const field of choices) {
  field.onchange = () => {
    if (field.reportValidity()) send("view", { ...state.view, [field.dataset.view]: valueOf(field) });
  };
}

/** The studio lets a stick or a button lapse unless it is sent again. */
function push(control, value) {
  pushed.set(control, value);
  slide(control, value);
}

function springBack() {
  for (const control of pushed.keys()) {
    if (control.type === "range") control.value = 0;
    slide(control, 0);
  }
  pushed.clear();
}

function refill() {
  for (const slider of sliders) fill(slider, state.sliders?.[slider.dataset.side][slider.dataset.control] ?? 0);
}

for (const slider of sliders) {
  const isStick = slider.min < 0;
  slider.oninput = () => (isStick ? push : slide)(slider, valueOf(slider));
  if (isStick) slider.onchange = springBack;
  // The studio refuses a trigger while disengaged, and the slider must then go back.
  else slider.onblur = refill;
}
for (const button of $$("button[data-control]")) button.onpointerdown = () => push(button, 1);
for (const end of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(end, springBack, true);
addEventListener("blur", springBack);
watch(["control", "engaged"], springBack);
setInterval(() => pushed.forEach((value, control) => slide(control, value)), REPEAT_MS);

$("#carry").onchange = () => send("carry");
watch(["carrying"], (carrying) => fill($("#carry"), carrying));

watch(["rig"], (rig) => {
  $("#debug").hidden = !rig.isInput;
  $("#frames").hidden = !rig.profile;
  $("#objects").replaceChildren(...rig.objects.map((name) => element("option", { value: `object/${name}` }, name)));
});

watch(["rig", "view"], (_, view) => {
  for (const field of choices) fill(field, view[field.dataset.view]);
  $("#sliders").hidden = !view.debug;
});

watch(["sliders"], refill);
