// All that the page knows of viser's client.

import { state, watch } from "./link.js";

const RECHECK_MS = 200;

export const viewer = await new Promise((resolve) => {
  const look = () => (window.__viserMutable?.scene ? resolve(window.__viserMutable) : setTimeout(look, 50));
  look();
});

function placeBodies() {
  for (const [name, pose] of Object.entries(state.bodies ?? {})) {
    const node = viewer.nodePoseData[name];
    if (!node || pose.every((value, index) => value === (node.position[index] ?? node.wxyz[index - 3]))) continue;
    Object.assign(node, { position: pose.slice(0, 3), wxyz: pose.slice(3) });
    if (node.poseUpdateState === "updated") node.poseUpdateState = "needsUpdate";
    viewer.requestRender();
  }
}

watch(["bodies"], placeBodies);
// A node may arrive after its pose.
setInterval(placeBodies, RECHECK_MS);

export const renderer = () => viewer.scene.__r3f.root.getState().gl;

/** From the robot's world, whose z is up, to three.js's. */
export const fromWorld = () => viewer.nodeRefFromName[""].matrixWorld;

/** Where the view looks, about the world's z. Taken from its right, so it holds from above too. */
export function viewYaw() {
  const [x, y] = fromWorld().clone().invert().multiply(viewer.camera.matrixWorld).elements;
  return Math.atan2(x, -y);
}

/** Draws the scene, without its markers, as a camera at that node sees it. False if there is none yet. */
export function drawThrough(node, fovy, canvas) {
  const [gl, lens] = [renderer(), viewer.nodeRefFromName[node]];
  if (!lens) return false;
  const [ratio, whole] = [gl.getPixelRatio(), gl.domElement];
  const width = Math.floor(Math.min(Math.max(canvas.clientWidth, 64) * ratio, whole.width, (whole.height * 16) / 9));
  const height = Math.floor((width * 9) / 16);
  const camera = new viewer.camera.constructor(fovy, width / height, 0.005, 20);
  lens.updateWorldMatrix(true, false);
  lens.matrixWorld.decompose(camera.position, camera.quaternion, camera.scale);
  const nodes = viewer.nodeRefFromName;
  // Labels are drawn from beside the root.
  const others = viewer.scene.children.filter((child) => !child.getObjectById(nodes[""].id));
  const markers = [nodes["/handles"], nodes["/frames"], nodes["/lines"], ...others].filter((each) => each?.visible);
  // In a corner of viser's canvas, which is then drawn again as it was.
  gl.setScissor(0, 0, width / ratio, height / ratio);
  gl.setScissorTest(true);
  gl.setViewport(0, 0, width / ratio, height / ratio);
  for (const marker of markers) marker.visible = false;
  gl.render(viewer.scene, camera);
  Object.assign(canvas, { width, height }).getContext("2d").drawImage(whole, 0, height - whole.height);
  for (const marker of markers) marker.visible = true;
  gl.setViewport(0, 0, whole.width / ratio, whole.height / ratio);
  gl.render(viewer.scene, viewer.camera);
  gl.setScissorTest(false);
  return true;
}

/** The server ignores viser's client, so drags go the way that everything else does. */
export function onDrag(report) {
  const onMessage = ({ type, name, position, wxyz }) => {
    const marker = name?.split("/").pop();
    if (type === "TransformControlsDragEndMessage") report(marker, null);
    if (type === "TransformControlsUpdateMessage") report(marker, [...position, ...wxyz.slice(1), wxyz[0]]);
  };
  Object.defineProperty(viewer, "sendMessage", { get: () => onMessage, set() {} });
}

/** A watcher's handles would move under the mouse, and tell no one. */
export function allowDrags(allowed) {
  viewer.scene.__r3f.root.getState().setEvents({ enabled: allowed });
}
