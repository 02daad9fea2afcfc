# Metres, kilograms and radians. The robot stands at the origin and faces +x.
name: stack
instruction: Stack the red cube on the green cube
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

layouts:
  narrow:
    red_cube: {centre: [0.47, 0], spread: [0.08, 0.08], yaw_spread: 3.1416}
    green_cube: {centre: [0.47, 0], spread: [0.08, 0.08], yaw_spread: 3.1416}
  wide:
    red_cube: {centre: [0.47, 0], spread: [0.2, 0.2], yaw_spread: 3.1416}
    green_cube: {centre: [0.47, 0], spread: [0.2, 0.2], yaw_spread: 3.1416}
placement: {drop_height: 0.001, settle_s: 0.1}

cameras:
  cam1: {position: [1.0, 0, 0.6], look_at: [0.47, 0, 0.03]}
  cam2: {arm: arm, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0]}

success:
  - {test: inside, object: red_cube, container: green_cube, radius: 0.025, heights: [0.042, 0.048]}
  - {test: not_falling, object: red_cube, max_speed: 0.02}
  - {test: gripper_open, arm: arm}

signals:
  grasp:
    - {test: gripper_closed, arm: arm}
    - {test: near, arm: arm, object: red_cube, distance: 0.04}
    - {test: lifted, object: red_cube, height: 0.06}

subtasks:
  arm:
    - object_ref: red_cube
      description: Pick up the red cube
      subtask_term_signal: grasp
      subtask_term_offset_range: [0, 4]
      selection_strategy: nearest_neighbor_object
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {approach_radius: 0.08}
    - object_ref: green_cube
      description: Put it on the green cube
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {approach_radius: 0.03, attached_object: red_cube}

operator:
  arm:
    - {object: red_cube, offset: [0, 0, 0.07], yaw: 0, symmetry: 4}
    - {object: red_cube, offset: [0, 0, -0.01], yaw: 0, symmetry: 4, speed: 0.1, gripper: 1, pause_s: 0.2}
    - {offset: [0, 0, 0.08]}
    - {object: green_cube, holding: red_cube, offset: [0, 0, 0.08], yaw: 0, symmetry: 4}
    - {object: green_cube, holding: red_cube, offset: [0, 0, 0.047], speed: 0.08, gripper: 0, pause_s: 0.1}
    - {offset: [0, 0, 0.06]}
