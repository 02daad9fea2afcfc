# A 3Dconnexion SpaceMouse, as ROS's spacenav_node numbers it.
device: /dev/input/by-id/*3Dconnexion*-event*
axes:
  forward: {axis: 0}
  left: {axis: 1}
  up: {axis: 2}
  roll_right: {axis: 3}
  pitch_down: {axis: 4}
  yaw_left: {axis: 5}
buttons: {0: grip, 1: toggle_take}
deadman_button: 1  # with deadman:=spacemouse, in place of toggle_take
