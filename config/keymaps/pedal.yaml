# A three-switch USB foot pedal that types a, b and c from left to right. The keyboard does the rest.
keys:
  a: toggle_engage
  b: toggle_take
  c: reset

  escape: disengage
  l: reclutch
  g: home
  m: run_policy
  x: reject
  d: discard
  u: undo_discard
  p: reject_previous
  o: operator
  i: instruction
  n: notes
  h: help
  "?": help
