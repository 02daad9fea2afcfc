// The cameras' previews. Simulated ones are drawn here, so that they cost the rig nothing.

import { $, element } from "./dom.js";
import { state, watch } from "./link.js";
import { drawThrough } from "./viewer.js";

const PERIOD_MS = 100;
// Meshes and textures may arrive after the last change of pose.
const AGAIN_MS = 1500;
const lenses = [];

function frame(name, image) {
  const figure = element("figure", { hidden: true }, image, element("figcaption", {}, name));
  figure.onclick = () => figure.classList.toggle("large");
  return figure;
}

function real(name) {
  const image = element("img", { alt: `The camera ${name}` });
  const figure = frame(name, image);
  watch([`camera/${name}`], (jpeg) => {
    image.src = `data:image/jpeg;base64,${jpeg}`;
    figure.hidden = false;
  });
  return figure;
}

function simulated([name, lens]) {
  const canvas = element("canvas");
  lenses.push({ ...lens, canvas });
  return frame(name, canvas);
}

watch(["rig", "cameras"], (rig, names) => {
  lenses.length = 0;
  $("#cameras").replaceChildren(...Object.entries(rig.lenses).map(simulated), ...names.map(real));
});

let [drawn, drawnAt] = [null, 0];

function draw(now) {
  if (state.bodies !== drawn || now - drawnAt > AGAIN_MS) {
    [drawn, drawnAt] = [state.bodies, now];
    for (const { node, fovy, canvas } of lenses) canvas.parentElement.hidden = !drawThrough(node, fovy, canvas);
  }
  // A slow browser spends at most a fifth of its time on this.
  const spent = performance.now() - now;
  setTimeout(() => requestAnimationFrame(draw), Math.max(PERIOD_MS, 4 * spent));
}

requestAnimationFrame(draw);
