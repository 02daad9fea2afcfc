keys:
  space: toggle_engage
  e: engage
  escape: disengage
  l: reclutch
  r: reset
  enter: toggle_take
  s: start
  k: keep
  x: reject
  d: discard
  u: undo_discard
  p: reject_previous
  o: operator
  i: instruction
  n: notes
  h: help
  "?": help
