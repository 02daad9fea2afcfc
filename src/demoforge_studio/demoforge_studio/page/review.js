// The reviewer's page: its parts, and its keys.

import { $, onKeys } from "./dom.js";
import { send, watch } from "./link.js";
import "./failures.js";
import "./listing.js";
import "./marks.js";
import "./playback.js";
import "./plots.js";
import "./subtasks.js";
import "./viewer.js";

const FRAMES_A_SECOND = 30;
const BUTTONS = { space: "#play", k: "#keep", x: "#reject", u: "#undo", "[": "#cut-start", "]": "#cut-end" };
const MOVES = { left: ["step", -1], right: ["step", 1], up: ["next", -1], down: ["next", 1] };

onKeys((key, event) => {
  if (Object.hasOwn(MOVES, key)) {
    const [type, way] = MOVES[key];
    const far = type === "step" && event.shiftKey;
    if (type === "step" || !event.repeat) send(type, { by: way * (far ? FRAMES_A_SECOND : 1) });
    return true;
  }
  if (Object.hasOwn(BUTTONS, key) && !event.repeat) $(BUTTONS[key]).click();
  return Object.hasOwn(BUTTONS, key);
});

watch(["dataset"], (name) => ($("#subject").textContent = name));
watch(["opening"], (name) => ($("#opening").textContent = name && `Opening ${name}…`));
