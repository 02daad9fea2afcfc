// Debug mode's sliders, and the choice of frames and drop lines.

import { $, $$, element, fill, valueOf } from "./dom.js";
import { send, state, watch } from "./link.js";

const choices = $$("[data-view]");
const sliders = $$("input[data-control]");
const slide = ({ dataset }, value) => send("slide", { side: dataset.side, control: dataset.control, value });

for (const field of choices) {
  field.onchange = () => {
    if (field.reportValidity()) send("view", { ...state.view, [field.dataset.view]: valueOf(field) });
  };
}

for (const slider of sliders) {
  slider.oninput = () => slide(slider, valueOf(slider));
  // A stick springs back, as a real one does.
  if (slider.min < 0) slider.onchange = () => slide(slider, (slider.value = 0));
}

for (const button of $$("button[data-control]")) {
  button.onpointerdown = (event) => {
    button.setPointerCapture(event.pointerId);
    slide(button, 1);
  };
  button.onlostpointercapture = () => slide(button, 0);
}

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

watch(["sliders"], (values) => {
  for (const slider of sliders) fill(slider, values[slider.dataset.side][slider.dataset.control] ?? 0);
});
