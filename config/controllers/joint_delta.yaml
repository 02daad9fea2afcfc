# Each joint repeats the motion of the leader's since engaging.
scale_to_robot: true  # these are a UR's lengths and speeds, which shrink for a small arm
mode: joint_delta
v_max: 0.3

keep_out:
  - {shape: below, height: -0.02}
  - {shape: column, radius: 0.2}
