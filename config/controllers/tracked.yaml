# For a tracked hand, which moves faster and further than a GELLO.
scale_to_robot: true  # these are a UR's lengths and speeds, which shrink for a small arm
v_max: 0.6
w_max: 3.0
max_step_rad: 0.008
max_excursion_m: 5.0
slow_speed: 0.4
