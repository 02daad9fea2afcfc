# An Xbox or PlayStation pad, numbered as ROS's joy_node does a wired Xbox pad. Left and up read +1.
device: /dev/input/js0
layout: xbox  # joy_device gives every pad those numbers, by cable or Bluetooth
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
deadman_button: 4  # left bumper, with deadman:=gamepad
