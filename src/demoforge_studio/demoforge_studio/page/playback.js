// The transport, and the videos, which follow the studio's clock.

import { $, element, fill } from "./dom.js";
import { send, state, watch } from "./link.js";

// Beyond this a playing video seeks. Within it, it hurries or dawdles, which does not stutter.
const DRIFT_S = 0.3;
const videos = new Map();
const speed = () => Number($("#speed").value);

$("#play").onclick = () => send("play", { speed: state.clock.speed ? 0 : speed() });
$("#speed").onchange = () => state.clock.speed && send("play", { speed: speed() });
$("#back").onclick = () => send("step", { by: -1 });
$("#forward").onclick = () => send("step", { by: 1 });
$("#scrub").oninput = () => send("seek", { t: $("#scrub").valueAsNumber });

function follow(camera) {
  const [video, { speed, videos: times }] = [videos.get(camera), state.clock];
  const behind = times[camera] - video?.currentTime;
  if (Number.isNaN(behind) || video.seeking || !video.readyState) return;
  if (Math.abs(behind) > (speed ? DRIFT_S * Math.max(speed, 1) : 0.002)) {
    // A table may name frames that its file lacks, and asking again would never end.
    if (times[camera] < video.duration) video.currentTime = times[camera];
  } else if (speed) video.playbackRate = Math.max(speed + 2 * behind, 0.1);
  if (!speed) video.pause();
  else if (video.paused && !video.ended) video.play().catch(() => {});
}

function screen([camera, src]) {
  const video = element("video", { src, muted: true, playsInline: true, preload: "auto" });
  const caption = element("figcaption", {}, camera);
  const figure = element("figure", { onclick: () => figure.classList.toggle("large") }, video, caption);
  video.onloadeddata = video.onseeked = () => state.clock && follow(camera);
  video.onerror = () => (caption.textContent = `${camera}: this browser cannot play it`);
  videos.set(camera, video);
  return figure;
}

watch(["take"], (take) => {
  videos.clear();
  $("#cameras").replaceChildren(...Object.entries(take.videos).map(screen));
  $("#scrub").max = take.duration_s;
});

watch(["take", "clock"], (take, clock) => {
  $("#play span").textContent = clock.speed ? "Pause" : "Play";
  $("#time").textContent = `${clock.t.toFixed(2)} / ${take.duration_s.toFixed(2)} s`;
  fill($("#scrub"), clock.t);
  for (const camera of videos.keys()) follow(camera);
});
