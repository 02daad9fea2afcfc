// Shows viser's scene in a WebXR session, and sends the controllers and the head as they are.

import { $ } from "./dom.js";
import { send, state, stop, watch } from "./link.js";
import { fromWorld, renderer, viewer } from "./viewer.js";

// A little under 1/60 s, so that no frame of a 60 Hz display is skipped.
const SEND_MS = 13;
const supported = await navigator.xr?.isSessionSupported("immersive-vr");
const room = Object.assign(new viewer.scene.constructor(), { matrixAutoUpdate: false });
let session;
let sent = 0;
let recentrings = 0;
let stickWasDown = false;

function flat({ transform: { position: p, orientation: q } }) {
  return [p.x, p.y, p.z, q.x, q.y, q.z, q.w];
}

/** From the xr-standard layout, whose stick is positive toward the user. */
function controls({ buttons, axes }) {
  const pull = (index) => buttons[index]?.value ?? 0;
  const down = (index) => buttons[index]?.pressed ?? false;
  return { axes: [pull(0), pull(1), axes[2] ?? 0, -(axes[3] ?? 0)], buttons: [down(4), down(5), down(3), false] };
}

/**
 * Bare hands have the xr-standard layout too, with a pinch for the trigger and no way to disengage.
 * In the input profiles' registry, each of them is or falls back to generic-hand-select.
 */
function isController({ handedness, gamepad, hand, profiles }) {
  const bare = hand || profiles.some((profile) => profile.startsWith("generic-hand"));
  return !bare && handedness !== "none" && gamepad?.mapping === "xr-standard";
}

/** A headset that has lost control is not listened to, but its right stick click still stops. */
function stopWithoutControl(right) {
  const down = Boolean(right?.buttons[2]);
  if (down && !stickWasDown && state.control !== "yours") stop();
  stickWasDown = down;
}

function report(frame) {
  const space = renderer().xr.getReferenceSpace();
  const message = { poses: {}, controls: {}, recentrings };
  const track = (part, pose) => pose && !pose.emulatedPosition && (message.poses[part] = flat(pose));
  track("head", frame.getViewerPose(space));
  for (const { handedness, targetRaySpace, gamepad } of [...session.inputSources].filter(isController)) {
    track(handedness, frame.getPose(targetRaySpace, space));
    message.controls[handedness] = controls(gamepad);
  }
  stopWithoutControl(message.controls.right);
  send("frame", message);
}

/** The camera stands in the tracking space, so the scene is where the controller takes it to be. */
function standInRoom() {
  if (viewer.camera.parent !== room) room.add(viewer.camera);
  room.matrix.fromArray(state.room).premultiply(fromWorld());
  room.updateMatrixWorld(true);
}

function onFrame(time, frame) {
  session.requestAnimationFrame(onFrame);
  standInRoom();
  // Behind the system's menu the operator cannot see the robot, and silence disengages it.
  if (session.visibilityState === "visible" && time - sent >= SEND_MS) {
    sent = time;
    report(frame);
  }
}

$("#enter").onclick = async () => {
  try {
    session = await navigator.xr.requestSession("immersive-vr", { requiredFeatures: ["local-floor"] });
    // The flat view's camera has been moved by the session.
    session.addEventListener("end", () => location.reload());
    standInRoom();
    await renderer().xr.setSession(session);
    // It comes before the first frame that has the new origin, in which every pose jumps.
    renderer().xr.getReferenceSpace().addEventListener("reset", () => recentrings++);
    session.requestAnimationFrame(onFrame);
  } catch (error) {
    $("#obstacle").textContent = `VR did not start: ${error.message}`;
  }
};

function obstacle(rig, control) {
  if (!isSecureContext) return "WebXR needs HTTPS or localhost.";
  if (!supported) return "This browser has no VR. Open this page in the headset's.";
  if (!rig.isInput) return "Another device moves the hands. Start the rig with a profile and input:=studio.";
  return control === "yours" ? "" : "Give up control in the other browser, and take it here.";
}

watch(["rig", "control", "room"], (rig, control) => {
  $("#obstacle").textContent = obstacle(rig, control);
  $("#enter").disabled = Boolean($("#obstacle").textContent);
});
