# The reference rig's settings. docs/controller.md lists every key.
scale_to_robot: true  # these are a UR's lengths and speeds, which shrink for a small arm
pos_scale: 1.0
align_rpy: [0, 0, 0]
v_max: 0.16
w_max: 1.0
max_step_rad: 0.0025
gripper_mode: continuous
deadman: false

keep_out:
  # The tool centre point lies past the fingertips, so a grasp from the floor takes it below zero.
  - {shape: below, height: -0.02}
  - {shape: column, radius: 0.2}
