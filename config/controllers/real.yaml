# For a first session with a real arm: half the speed of eef_delta, and quicker to let go.
# Measure your own table and surroundings for keep_out.
scale_to_robot: true  # these are a UR's lengths and speeds, which shrink for a small arm
v_max: 0.08
w_max: 0.5
max_step_rad: 0.00125
slow_speed: 0.15
stale_s: 0.25
max_following_error_rad: 0.15
max_resting_error_rad: 0.005

keep_out:
  - {shape: below, height: 0.0}
  - {shape: column, radius: 0.2}
