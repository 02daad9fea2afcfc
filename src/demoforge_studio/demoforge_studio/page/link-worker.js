// Holds the connection and sends the heartbeat. A worker's timer keeps its pace while the page is
// busy drawing, and in a tab that is not in front.

const BEAT_MS = 50;
const RETRY_MS = 1000;
let socket;
let unsentStop;

function connect() {
  socket = new WebSocket(new URL("/link", location.href.replace(/^http/, "ws")));
  socket.onopen = () => unsentStop && send(unsentStop);
  socket.onmessage = (event) => postMessage(JSON.parse(event.data));
  socket.onclose = () => {
    postMessage({ control: "offline" });
    setTimeout(connect, RETRY_MS);
  };
}

/** Of all that is said while the connection is down, only a stop is delivered later. */
function send(message) {
  const open = socket.readyState === WebSocket.OPEN;
  if (message.type === "stop") unsentStop = open ? undefined : message;
  if (open) socket.send(JSON.stringify(message));
}

connect();
onmessage = (event) => send(event.data);
setInterval(() => send({ type: "beat" }), BEAT_MS);
