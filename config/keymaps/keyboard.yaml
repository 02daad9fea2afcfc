keys:
  space: toggle_engage
  e: engage
  escape: disengage
  l: reclutch
  g: home
  m: run_policy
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

  # With a profile
  up: forward
  down: back
  left: left
  right: right
  page_up: up
  page_down: down
  "7": roll_left
  "9": roll_right
  "8": pitch_down
  "2": pitch_up
  "4": yaw_left
  "6": yaw_right
  c: grip
  v: squeeze
  tab: switch
