# Metres, kilograms and radians. The robot stands at the origin and faces +x.
name: carrot_in_pot
instruction: Put carrot in pot
hints:
  - Turn the fingers across the carrot before you grip it.
  - The carrot is longer than the pot is wide. Tip it by about 40° before you lower it.
robot: ur7e

floor: {texture: assets/planks.png, tile_size: 0.5}

objects:
  carrot:  # 18.5 cm along x, thick end first: a little longer than the pot is wide
    mass: 0.08
    radius: 0.095
    rest_height: 0.016
    colour: [0.95, 0.42, 0.05]
    parts:
      - {shape: capsule, size: [0.017, 0.02], position: [-0.0555, 0, 0], rpy: &along_x [0, 1.5708, 0]}
      - {shape: capsule, size: [0.015, 0.028], position: [-0.008, 0, 0], rpy: *along_x}
      - {shape: capsule, size: [0.012, 0.018], position: [0.036, 0, 0], rpy: *along_x}
      - {shape: capsule, size: [0.0085, 0.015], position: [0.069, 0, 0], rpy: *along_x}
      - {shape: capsule, size: [0.004, 0.009], position: [-0.096, 0, 0], rpy: *along_x,
         colour: [0.2, 0.55, 0.15], solid: false}
  pot:
    mass: 0.55
    radius: 0.125
    symmetry: 12  # its handles are never in the way
    colour: [0.16, 0.33, 0.55]
    parts:
      - {shape: cylinder, size: [0.094, 0.003], position: [0, 0, 0.003], colour: [0.62, 0.66, 0.7]}
      - {shape: tube, size: [0.09, 0.095, 0.052], position: [0, 0, 0.058]}
      - {shape: box, size: [0.014, 0.025, 0.004], position: [0.108, 0, 0.095], colour: [0.1, 0.1, 0.1]}
      - {shape: box, size: [0.014, 0.025, 0.004], position: [-0.108, 0, 0.095], colour: [0.1, 0.1, 0.1]}

layouts:
  narrow:
    carrot: {centre: [0.45, 0.18], spread: [0.06, 0.06], yaw_spread: 0.6109}
    pot: {centre: [0.45, -0.22], spread: [0.05, 0.05], yaw_spread: 3.1416}
  wide:
    carrot: {centre: [0.47, 0], spread: [0.13, 0.3], yaw_spread: 1.5708}
    pot: {centre: [0.47, 0], spread: [0.13, 0.3], yaw_spread: 3.1416}

cameras:
  cam1: {position: [0.70, 0, 0.571], look_at: [0.45, 0, 0]}
  # On the wrist, pitched 15 degrees toward the fingertips.
  cam2: {arm: arm, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0]}

success:
  - {test: inside, object: carrot, container: pot, radius: 0.09, heights: [0.006, 0.11]}
  - {test: not_falling, object: carrot, max_speed: 0.05}
  - {test: gripper_open, arm: arm, below: 0.3}

signals:
  grasp:
    - {test: gripper_closed, arm: arm}
    - {test: near, arm: arm, object: carrot, distance: 0.08}
    - {test: lifted, object: carrot, height: 0.13}

subtasks:
  arm:
    - object_ref: carrot
      description: Pick up the carrot
      subtask_term_signal: grasp
      subtask_term_offset_range: [0, 5]
      selection_strategy: nearest_neighbor_object
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {approach_radius: 0.1}
    - object_ref: pot
      description: Put it in the pot
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {approach_radius: 0.08}

operator:
  arm:
    - {object: carrot, offset: [-0.01, 0, 0.08], yaw: 1.5708}
    - {object: carrot, offset: [-0.01, 0, -0.012], yaw: 1.5708, speed: 0.1, gripper: 1, pause_s: 0.3}
    - {offset: [0, 0, 0.19]}
    # Tipped, since a level carrot would lie across the rim.
    - {object: pot, holding: carrot, offset: [0, 0, 0.2], tilt: 0.6}
    - {object: pot, holding: carrot, offset: [0, 0, 0.115], speed: 0.1, gripper: 0, pause_s: 0.2}
    - {offset: [0, 0, 0.1], pause_s: 0.3}
