# Metres, kilograms and radians. The robot stands at the origin and faces +x.
# The nut's hole is 45.5 mm and the peg 32 mm across, which leaves 6.75 mm on each side.
name: square
instruction: Put the square nut on the peg
robot: ur7e

floor: {texture: assets/planks.png, tile_size: 0.5}

objects:
  nut:
    mass: 0.1
    radius: 0.082
    rest_height: 0.01
    colour: [0.8, 0.62, 0.2]
    parts:
      - {shape: box, size: [0.0105, 0.04375, 0.01], position: [0.03325, 0, 0]}
      - {shape: box, size: [0.0105, 0.04375, 0.01], position: [-0.03325, 0, 0]}
      - {shape: box, size: [0.02275, 0.0105, 0.01], position: [0, 0.03325, 0]}
      - {shape: box, size: [0.02275, 0.0105, 0.01], position: [0, -0.03325, 0]}
      - {shape: box, size: [0.01775, 0.016, 0.01], position: [0.0615, 0, 0]}  # the handle
  peg:  # 13 cm high, on a foot that is heavy but not fixed
    mass: 5
    radius: 0.085
    symmetry: 4
    colour: [0.25, 0.28, 0.33]
    parts:
      - {shape: box, size: [0.06, 0.06, 0.005], position: [0, 0, 0.005]}
      - {shape: box, size: [0.016, 0.016, 0.065], position: [0, 0, 0.075], colour: [0.7, 0.72, 0.75]}

layouts:
  narrow:
    nut: {centre: [0.4, 0.17], spread: [0.0025, 0.0575], yaw_spread: 3.1416}
    peg: {centre: [0.58, -0.05]}
  wide:
    nut: {centre: [0.47, 0], spread: [0.115, 0.255], yaw_spread: 3.1416}
    peg: {centre: [0.5, 0], spread: [0.2, 0.2]}
placement: {drop_height: 0.001, settle_s: 0.1}

cameras:
  cam1: {position: [1.05, 0, 0.65], look_at: [0.47, 0, 0.05]}
  cam2: {arm: arm, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0]}

success:
  - {test: inside, object: nut, container: peg, radius: 0.015, heights: [0.01, 0.03]}
  - {test: not_falling, object: nut, max_speed: 0.02}
  - {test: gripper_open, arm: arm}

signals:
  grasp:
    - {test: gripper_closed, arm: arm}
    - {test: near, arm: arm, object: nut, offset: [0.062, 0, 0], distance: 0.04}
    - {test: lifted, object: nut, height: 0.15}

subtasks:
  arm:
    - object_ref: nut
      description: Pick up the nut by its handle
      subtask_term_signal: grasp
      subtask_term_offset_range: [0, 4]
      selection_strategy: nearest_neighbor_object
      selection_strategy_kwargs: {rot_weight: 2}
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {approach_radius: 0.15}
    - object_ref: peg
      description: Lower it over the peg
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {approach_radius: 0.11, attached_object: nut}

operator:
  arm:
    - {object: nut, offset: [0.062, 0, 0.16], yaw: 1.5708}
    - {object: nut, offset: [0.062, 0, -0.007], yaw: 1.5708, gripper: 1, pause_s: 0.2}
    - {offset: [0, 0, 0.17]}
    - {object: peg, holding: nut, offset: [0, 0, 0.175], yaw: 0, symmetry: 4}
    - {object: peg, holding: nut, offset: [0, 0, 0.05], speed: 0.1, gripper: 0, pause_s: 0.1}
    - {offset: [0, 0, 0.06]}
