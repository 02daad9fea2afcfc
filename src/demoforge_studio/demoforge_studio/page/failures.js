// A map of where a policy's failures began, from above. A click on one plays it.

import { $, element, graphic } from "./dom.js";
import { send, watch } from "./link.js";

const COLOURS = { "missed grasp": "#f2cc60", drop: "#79c0ff", collision: "#ff7b72", stall: "#d2a8ff", "time-out": "#7ee787" };
const MIN_SPAN_M = 0.1;

function extent(failures, axis) {
  const values = failures.map(({ position }) => position[axis]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return { middle: (low + high) / 2, span: high - low, text: `${low.toFixed(2)} to ${high.toFixed(2)}` };
}

watch(["failures", "take"], (failures, open) => {
  $("#failures").hidden = !failures.length;
  if (!failures.length) return;
  const [x, y] = [extent(failures, 0), extent(failures, 1)];
  // As the robot faces it: x is up, and y is to the left. The box is 200 by 100.
  const scale = 84 / Math.max(x.span, y.span / 2, MIN_SPAN_M);
  const dot = ({ take, kind, reason, position }) => {
    const place = { cx: (y.middle - position[1]) * scale, cy: (x.middle - position[0]) * scale };
    const look = { r: 4, fill: COLOURS[kind], stroke: take === open.name ? "#fff" : "none", "data-take": take };
    const circle = graphic("circle", { ...place, ...look }, graphic("title", {}, `${take}: ${reason}`));
    circle.onclick = () => {
      send("open", { take });
      send("play", { speed: Number($("#speed").value) });
    };
    return circle;
  };
  $("#failures svg").replaceChildren(...failures.map(dot));
  const counts = Object.keys(COLOURS).map((kind) => [kind, failures.filter((each) => each.kind === kind).length]);
  const key = ([kind, count]) => (count ? element("span", { style: `color: ${COLOURS[kind]}` }, `● ${count} ${kind}`) : "");
  $("#failures p").replaceChildren(...counts.map(key), element("span", {}, `x ↑ ${x.text}, y ← ${y.text} m`));
});
