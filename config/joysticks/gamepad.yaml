# An Xbox-style pad, as ROS's joy_node numbers it. Left and up read +1.
device: /dev/input/js0
axes:
  forward: {axis: 1}  # left stick
  left: {axis: 0}
  up: {axis: 4}  # right stick
  yaw_left: {axis: 3}
  pitch_down: {axis: 7}  # cross
  roll_right: {axis: 6, scale: -1}
analogs: {trigger: 5, squeeze: 2}
buttons:
  0: toggle_engage  # A
  1: discard  # B
  3: toggle_take  # Y
  5: switch  # right bumper
  6: reset  # back
