// All that the page knows of viser's client.

export const viewer = await new Promise((resolve) => {
  const look = () => (window.__viserMutable?.scene ? resolve(window.__viserMutable) : setTimeout(look, 50));
  look();
});

export const renderer = () => viewer.scene.__r3f.root.getState().gl;

/** From the robot's world, whose z is up, to three.js's. */
export const fromWorld = () => viewer.nodeRefFromName[""].matrixWorld;

/** Where the view looks, about the world's z. Taken from its right, so it holds from above too. */
export function viewYaw() {
  const [x, y] = fromWorld().clone().invert().multiply(viewer.camera.matrixWorld).elements;
  return Math.atan2(x, -y);
}

/** The server is deaf to viser's client, so drags go the way that everything else does. */
export function onDrag(report) {
  const hear = ({ type, name, position, wxyz }) => {
    const marker = name?.split("/").pop();
    if (type === "TransformControlsDragEndMessage") report(marker, null);
    if (type === "TransformControlsUpdateMessage") report(marker, [...position, ...wxyz.slice(1), wxyz[0]]);
  };
  Object.defineProperty(viewer, "sendMessage", { get: () => hear, set() {} });
}

/** A watcher's handles would move under the mouse, and tell no one. */
export function allowDrags(allowed) {
  viewer.scene.__r3f.root.getState().setEvents({ enabled: allowed });
}
