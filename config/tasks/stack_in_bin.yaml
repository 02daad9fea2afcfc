# Metres, kilograms and radians. The robot stands at the origin and faces +x.
name: stack_in_bin
instruction: Put the green cube in the bin, and stack the red cube on it
robot: ur7e

floor: {texture: assets/planks.png, tile_size: 0.5}

objects:
  red_cube:  # 4 cm
    mass: 0.064
    radius: 0.0283
    rest_height: 0.02
    symmetry: 4
    colour: [0.85, 0.12, 0.1]
    parts: [{shape: box, size: [0.02, 0.02, 0.02]}]
  green_cube:  # 5 cm
    mass: 0.125
    radius: 0.0354
    rest_height: 0.025
    symmetry: 4
    colour: [0.1, 0.65, 0.2]
    parts: [{shape: box, size: [0.025, 0.025, 0.025]}]
  bin:  # 21 cm square inside, and 12 cm deep
    mass: 1.5
    radius: 0.16
    symmetry: 4
    colour: [0.15, 0.35, 0.7]
    parts:
      - {shape: box, size: [0.113, 0.113, 0.003], position: [0, 0, 0.003]}
      - {shape: box, size: [0.004, 0.113, 0.06], position: [0.109, 0, 0.066]}
      - {shape: box, size: [0.004, 0.113, 0.06], position: [-0.109, 0, 0.066]}
      - {shape: box, size: [0.105, 0.004, 0.06], position: [0, 0.109, 0.066]}
      - {shape: box, size: [0.105, 0.004, 0.06], position: [0, -0.109, 0.066]}
  carton:  # It stands in the way, 24 cm high, and is easily knocked over.
    mass: 0.3
    radius: 0.086
    rest_height: 0.12
    symmetry: 2
    colour: [0.9, 0.75, 0.1]
    parts: [{shape: box, size: [0.08, 0.03, 0.12]}]

layouts:
  narrow:
    red_cube: {centre: [0.53, 0.26], spread: [0.04, 0.04], yaw_spread: 3.1416}
    green_cube: {centre: [0.4, 0.26], spread: [0.04, 0.04], yaw_spread: 3.1416}
    carton: {centre: [0.47, 0.03], spread: [0.04, 0.02], yaw_spread: 0.3}
    bin: {centre: [0.47, -0.28], spread: [0.03, 0.02], yaw_spread: 0.15}
  wide:
    red_cube: {centre: [0.47, 0.27], spread: [0.17, 0.15], yaw_spread: 3.1416}
    green_cube: {centre: [0.47, 0.27], spread: [0.17, 0.15], yaw_spread: 3.1416}
    carton: {centre: [0.5, 0.02], spread: [0.15, 0.1], yaw_spread: 3.1416}
    bin: {centre: [0.47, -0.3], spread: [0.12, 0.1], yaw_spread: 3.1416}
placement: {min_gap: 0.04, drop_height: 0.001, settle_s: 0.1}

cameras:
  cam1: {position: [1.15, 0, 0.85], look_at: [0.47, 0, 0.05]}
  cam2: {arm: arm, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0]}

success:
  - {test: inside, object: green_cube, container: bin, radius: 0.07, heights: [0.028, 0.034]}
  - {test: inside, object: red_cube, container: green_cube, radius: 0.025, heights: [0.042, 0.048]}
  - {test: upright, object: carton}
  - {test: gripper_open, arm: arm}

signals:
  over_green: [{test: near, arm: arm, object: green_cube, distance: 0.06}]
  has_green:
    - {test: gripper_closed, arm: arm}
    - {test: near, arm: arm, object: green_cube, distance: 0.04}
    - {test: lifted, object: green_cube, height: 0.05}
  entering: [{test: inside, object: green_cube, container: bin, radius: 0.05, heights: [0, 0.08]}]
  green_in_bin:
    - {test: inside, object: green_cube, container: bin, radius: 0.07, heights: [0, 0.04]}
    - {test: gripper_open, arm: arm, below: 0.05}
  over_red: [{test: near, arm: arm, object: red_cube, distance: 0.06}]
  has_red:
    - {test: gripper_closed, arm: arm}
    - {test: near, arm: arm, object: red_cube, distance: 0.04}
    - {test: lifted, object: red_cube, height: 0.05}
  stacking: [{test: inside, object: red_cube, container: green_cube, radius: 0.05, heights: [0, 0.08]}]

algo: skillgen
subtasks:
  arm:
    - &pick
      object_ref: green_cube
      description: Pick up the green cube
      subtask_start_signal: over_green
      subtask_term_signal: has_green
      subtask_term_offset_range: [0, 4]
      selection_strategy: nearest_neighbor_object
      action_noise: 0.02
      num_interpolation_steps: 5
    - object_ref: bin
      description: Put it in the bin
      subtask_start_signal: entering
      subtask_term_signal: green_in_bin
      subtask_term_offset_range: [3, 6]
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {attached_object: green_cube}
    - <<: *pick
      object_ref: red_cube
      description: Pick up the red cube
      subtask_start_signal: over_red
      subtask_term_signal: has_red
    - object_ref: green_cube
      description: Put it on the green cube
      subtask_start_signal: stacking
      subtask_term_signal: stacked
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {attached_object: red_cube}

operator:  # It goes over the carton, wherever that is.
  arm:
    - {object: green_cube, offset: [0, 0, 0.26], yaw: 0, symmetry: 4}
    - {object: green_cube, offset: [0, 0, -0.01], yaw: 0, symmetry: 4, gripper: 1, pause_s: 0.2}
    - {offset: [0, 0, 0.27]}
    - {object: bin, holding: green_cube, offset: [0, 0, 0.29], yaw: 0, symmetry: 4}
    - {object: bin, holding: green_cube, offset: [0, 0, 0.034], gripper: 0, pause_s: 0.1}
    - {offset: [0, 0, 0.26]}
    - {object: red_cube, offset: [0, 0, 0.26], yaw: 0, symmetry: 4}
    - {object: red_cube, offset: [0, 0, -0.01], yaw: 0, symmetry: 4, gripper: 1, pause_s: 0.2}
    - {offset: [0, 0, 0.27]}
    - {object: green_cube, holding: red_cube, offset: [0, 0, 0.26], yaw: 0, symmetry: 4}
    - {object: green_cube, holding: red_cube, offset: [0, 0, 0.048], gripper: 0, pause_s: 0.1}
    - {offset: [0, 0, 0.08]}
