# Each joint repeats the motion of the leader's since engaging.
mode: joint_delta
v_max: 0.3

keep_out:
  - {shape: below, height: -0.02}
  - {shape: column, radius: 0.2}
