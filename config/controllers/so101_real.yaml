# A real SO-101 slowly approaches its leader's pose, and then mirrors it.
# Measure your own table and surroundings for keep_out.
mode: joint
v_max: 0.4
w_max: 2.5
max_step_rad: 0.008
slow_speed: 0.5
stale_s: 0.3
max_excursion_m: 2.0
joint_margin_rad: 0.02
gripper_deadband: 0.01
# Its servos sag under load, and have about a degree of backlash.
max_following_error_rad: 0.45
max_resting_error_rad: 0.06

keep_out:
  - {shape: below, height: -0.01}
