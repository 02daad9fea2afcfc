// The list of takes.

import { $, element, fill } from "./dom.js";
import { send, state, watch } from "./link.js";

const browse = (changes) => send("browse", { ...state.list.browse, page: 0, ...changes });

$("#search").oninput = () => browse({ text: $("#search").value });
$("#only").onchange = () => browse({ only: $("#only").value });
$("#earlier").onclick = () => browse({ page: state.list.browse.page - 1 });
$("#later").onclick = () => browse({ page: state.list.browse.page + 1 });

export function badges({ verdict, success, damaged, problems = [] }) {
  const badge = (tone, text, title = "") => element("span", { className: `badge ${tone}`, title }, text);
  const count = `${problems.length} ${problems.length === 1 ? "problem" : "problems"}`;
  return [
    verdict === "keep" && !damaged ? badge("good", "kept") : badge("bad", verdict === "keep" ? "damaged" : "rejected"),
    ...(success === false ? [badge("warn", "failed")] : []),
    ...(problems.length ? [badge("warn", count, problems.join("\n"))] : []),
  ];
}

// A button outlives its contents, so that news of a check cannot swallow a click.
function fillRow(button, take) {
  button.onclick = () => send("open", { take: take.name });
  button.dataset.take = take.name;
  const length = element("span", { className: "end" }, `${take.duration_s.toFixed(1)} s`);
  button.replaceChildren(element("div", {}, take.name), element("div", {}, ...badges(take), length));
}

function highlight() {
  for (const row of $("#rows").children) row.ariaSelected = row.dataset.take === state.take?.name;
}

watch(["list"], ({ rows, browse, matching, total, size }) => {
  const [place, first] = [$("#rows"), browse.page * size];
  while (place.children.length > rows.length) place.lastChild.remove();
  rows.forEach((take, index) => fillRow(place.children[index] ?? place.appendChild(element("button")), take));
  highlight();
  fill($("#search"), browse.text);
  fill($("#only"), browse.only);
  $("#range").textContent = matching ? `${first + 1}–${first + rows.length} of ${matching}` : `None of ${total}`;
  [$("#earlier").disabled, $("#later").disabled] = [first === 0, first + size >= matching];
});

watch(["take"], () => {
  highlight();
  $("#rows [aria-selected=true]")?.scrollIntoView({ block: "nearest" });
});
