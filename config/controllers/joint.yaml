# The arm slowly approaches the leader's pose, and then mirrors it.
scale_to_robot: true  # these are a UR's lengths and speeds, which shrink for a small arm
mode: joint
v_max: 0.3
max_excursion_m: 2.0

keep_out:
  - {shape: below, height: -0.02}
  - {shape: column, radius: 0.2}
