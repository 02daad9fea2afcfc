// The take's signals, with the present time, the trim and the subtasks' ends drawn over them.

import { $, $$, element, graphic } from "./dom.js";
import { send, state, watch } from "./link.js";

const COLOURS = ["#ff7b72", "#7ee787", "#79c0ff", "#f2cc60", "#d2a8ff", "#56d4dd", "#ffa657"];
const MIN_SPAN = 0.01;

function plot({ title, lines }, duration) {
  const values = lines.flatMap((line) => line.points.map(([, value]) => value));
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
  const span = Math.max(high - low, MIN_SPAN);
  const colour = (index) => COLOURS[index % COLOURS.length];
  const curve = ({ name, points }, index) => {
    const scaled = points.map(([t, value]) => `${t},${0.95 - (0.9 * (value - low)) / span}`);
    return graphic("polyline", { points: scaled.join(" "), stroke: colour(index) }, graphic("title", {}, name));
  };
  const area = graphic(
    "svg",
    { viewBox: `0 0 ${duration || 1} 1`, preserveAspectRatio: "none" },
    ...lines.map(curve),
    graphic("g", { class: "marks" }),
    graphic("line", { class: "now", y2: 1 }),
  );
  area.onpointerdown = area.onpointermove = (event) => {
    const { left, width } = area.getBoundingClientRect();
    if (event.buttons) send("seek", { t: ((event.clientX - left) / width) * duration });
  };
  const key = ({ name }, index) =>
    element("span", { title: name, style: `color: ${colour(index)}` }, lines.length > 3 ? index + 1 : name);
  const range = element("span", { className: "end" }, `${low.toFixed(2)} to ${high.toFixed(2)}`);
  return element("figure", {}, element("figcaption", {}, title, ...lines.map(key), range), area);
}

watch(["take"], (take) => $("#plots").replaceChildren(...take.plots.map((each) => plot(each, take.duration_s))));

watch(["take", "marks", "subtasks"], ({ duration_s, trouble_s }, { start_s, end_s }, subtasks) => {
  const shade = (from, to) => graphic("rect", { x: from, width: Math.max(to - from, 0), height: 1 });
  const rule = (t) => graphic("line", { x1: t, x2: t, y2: 1 });
  for (const group of $$("#plots .marks")) {
    const shades = [shade(0, start_s ?? 0), shade(end_s ?? duration_s, duration_s)];
    group.replaceChildren(...shades, ...Object.values(subtasks?.ends_s ?? {}).flat().map(rule));
    if (trouble_s !== null) group.appendChild(rule(trouble_s)).classList.add("trouble");
  }
});

watch(["take", "clock"], () => {
  for (const line of $$("#plots .now")) line.setAttribute("transform", `translate(${state.clock.t})`);
});
