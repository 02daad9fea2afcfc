// For an operator who is looking at the robot: rising for a start, falling for a take that is
// kept, and low for one that is not.

import { watch } from "./link.js";

const TUNES = { start: [660, 990], keep: [990, 660], reject: [220, 220], discard: [220, 165] };
const NOTE_S = 0.12;
let audio;
let open;

// A browser allows sound only after a click or a key.
for (const gesture of ["pointerdown", "keydown"]) {
  addEventListener(gesture, () => (audio ??= new AudioContext()).resume(), true);
}

function play(tune) {
  tune.forEach((frequency, index) => {
    const at = audio.currentTime + index * NOTE_S;
    const [note, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.3, at).exponentialRampToValueAtTime(0.01, at + NOTE_S);
    note.connect(volume).connect(audio.destination);
    note.start(at);
    note.stop(at + NOTE_S);
  });
}

watch(["take"], ({ name, ended }) => {
  if (audio && open !== undefined && name !== open) play(TUNES[name ? "start" : ended] ?? []);
  open = name;
});
