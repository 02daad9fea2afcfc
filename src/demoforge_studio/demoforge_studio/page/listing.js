// The list of takes, and how far their checks have come.

import { $, element, fill } from "./dom.js";
import { send, state, watch } from "./link.js";

// More rows are asked for this far before the list's end.
const AHEAD_PX = 600;

function browse(changes) {
  $("#rows").scrollTop = 0;
  // From the fields, since the studio may not have answered the last change yet.
  const chosen = { text: $("#search").value, only: $("#only").value, sort: $("#sort").value };
  send("browse", { ...chosen, descending: state.list.browse.descending, ...changes });
}

$("#search").oninput = $("#only").onchange = $("#sort").onchange = () => browse();
$("#direction").onclick = () => browse({ descending: !state.list.browse.descending });
$("#rows").onscroll = ({ target }) => {
  const { rows, browse: chosen, matching, step } = state.list;
  const isNearEnd = target.scrollTop + target.clientHeight + AHEAD_PX > target.scrollHeight;
  if (isNearEnd && rows.length < matching) send("browse", { ...chosen, rows: rows.length + step });
};

export const findingLine = ({ text, tone }) => element("li", { className: tone }, text);

/** A measure of a row, with its unit. */
export function measured(take, name) {
  const [{ unit, decimals }, value] = [state.measures[name], take.measures?.[name]];
  if (!take.measures) return "…";
  return value === null ? "unknown" : `${value.toFixed(decimals)} ${unit}`.trim();
}

export function badges({ verdict, success, damaged, trimmed, checked, problems }) {
  const badge = (tone, text, title = "") => element("span", { className: `badge ${tone}`, title }, text);
  const count = `${problems.length} ${problems.length === 1 ? "problem" : "problems"}`;
  const isSound = checked && success !== false;
  return [
    verdict === "keep" && !damaged ? badge(isSound ? "good" : "", "kept") : badge("bad", verdict === "keep" ? "damaged" : "rejected"),
    ...(success === false ? [badge("warn", "failed")] : []),
    ...(trimmed ? [badge("calm", "trimmed")] : []),
    ...(problems.length ? [badge("warn", count, problems.join("\n"))] : []),
  ];
}

// A button outlives its contents, so that news of a check cannot swallow a click.
function fillRow(button, take, sort) {
  const shown = JSON.stringify([take, sort]);
  if (button.shown === shown) return;
  const why = [...(take.failure ? [take.failure.reason] : []), ...take.problems];
  Object.assign(button, { shown, title: why.join("\n"), onclick: () => send("open", { take: take.name }) });
  button.dataset.take = take.name;
  const figure = element("span", { className: "end" }, sort ? measured(take, sort) : `${take.duration_s.toFixed(1)} s`);
  const pending = take.checked ? "" : element("span", { className: "badge" }, "unchecked");
  button.replaceChildren(
    element("div", {}, take.name),
    element("div", {}, ...badges(take), pending, figure),
    why.length ? element("div", { className: "why" }, why[0]) : "",
  );
}

function highlight() {
  for (const row of $("#rows").children) row.ariaSelected = row.dataset.take === state.take?.name;
}

watch(["measures"], (measures) => {
  const option = ([value, { label, meaning }]) => element("option", { value, title: meaning }, `By ${label.toLowerCase()}`);
  $("#sort").replaceChildren($("#sort option"), ...Object.entries(measures).map(option));
});

watch(["list", "measures"], ({ rows, browse: chosen, matching, total }) => {
  const place = $("#rows");
  while (place.children.length > rows.length) place.lastChild.remove();
  rows.forEach((take, index) => fillRow(place.children[index] ?? place.appendChild(element("button")), take, chosen.sort));
  highlight();
  $("#sort option").textContent = chosen.only === "problems" ? "Worst first" : "In order";
  $("#direction").hidden = !chosen.sort;
  $("#direction").textContent = chosen.descending ? "Highest" : "Lowest";
  $("#range").textContent = matching === total ? "" : `${matching || "None"} of ${total}`;
  // News of the checks must not undo a choice that is still on its way to the studio.
  if (place.chosen === (place.chosen = JSON.stringify(chosen))) return;
  fill($("#search"), chosen.text);
  fill($("#only"), chosen.only);
  fill($("#sort"), chosen.sort);
});

watch(["survey"], ({ progress, done, lines }) => {
  Object.assign($("#progress"), { textContent: progress, className: done ? "" : "warn" });
  $("#overall").replaceChildren(...lines.map(findingLine));
});

watch(["take"], () => {
  highlight();
  $("#rows [aria-selected=true]")?.scrollIntoView({ block: "nearest" });
});
