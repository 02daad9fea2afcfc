// For an operator who is looking at the robot: rising for a start, falling for a take that is
// kept, low for one that is not, and an alarm for a problem.

import { watch } from "./link.js";

const TUNES = {
  start: [660, 990],
  keep: [990, 660],
  reject: [220, 220],
  discard: [220, 165],
  problem: [1400, 1400, 1400],
  damaged: [1400, 220, 1400, 220],
};
const NOTE_S = 0.12;
let audio;
let lastNumber;
let freeAt = 0;

// A browser allows sound only after a click or a key.
for (const gesture of ["pointerdown", "keydown"]) {
  addEventListener(gesture, () => (audio ??= new AudioContext()).resume(), true);
}

/** After any tune that is still playing. */
function play(tune) {
  const start = Math.max(audio.currentTime, freeAt);
  freeAt = start + (tune.length + 1) * NOTE_S;
  tune.forEach((frequency, index) => {
    const at = start + index * NOTE_S;
    const [note, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.3, at).exponentialRampToValueAtTime(0.01, at + NOTE_S);
    note.connect(volume).connect(audio.destination);
    note.start(at);
    note.stop(at + NOTE_S);
  });
}

// The first list that a tab gets is of sounds from before it opened.
watch(["sounds"], (sounds) => {
  const fresh = lastNumber === undefined ? [] : sounds.filter(({ number }) => number > lastNumber);
  lastNumber = sounds.at(-1)?.number ?? 0;
  if (audio) for (const { name } of fresh) play(TUNES[name]);
});
