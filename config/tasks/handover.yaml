# Metres, kilograms and radians. The arms stand at y = -0.35 and 0.35, and face +x.
name: handover
instruction: Pass the baton from the right arm to the left, and lay it on the mat
robot: ur7e_pair

floor: {texture: assets/planks.png, tile_size: 0.5}

objects:
  baton:  # On the far side of the right arm.
    mass: 0.08
    radius: 0.151
    rest_height: 0.015
    parts:
      - {shape: box, size: [0.015, 0.075, 0.015], position: [0, -0.075, 0], colour: [0.85, 0.12, 0.1]}
      - {shape: box, size: [0.015, 0.075, 0.015], position: [0, 0.075, 0], colour: [0.9, 0.75, 0.1]}
  mat:  # On the far side of the left arm.
    mass: 0.5
    radius: 0.18
    rest_height: 0.005
    colour: [0.1, 0.65, 0.2]
    parts: [{shape: box, size: [0.05, 0.17, 0.005]}]

layouts:
  narrow:
    baton: {centre: [0.48, -0.55], spread: [0.03, 0.03], yaw_spread: 0.15}
    mat: {centre: [0.48, 0.55], spread: [0.03, 0.03], yaw_spread: 0.15}
  wide:
    baton: {centre: [0.48, -0.58], spread: [0.1, 0.1], yaw_spread: 0.8}
    mat: {centre: [0.48, 0.58], spread: [0.1, 0.1], yaw_spread: 0.8}
placement: {drop_height: 0.001, settle_s: 0.1}

cameras:
  cam1: {position: [1.7, 0, 1.0], look_at: [0.45, 0, 0.1]}
  cam2: {arm: right, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0]}
  cam3: {arm: left, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0]}

success:
  - {test: inside, object: baton, container: mat, radius: 0.025, heights: [0.017, 0.023]}
  - {test: gripper_open, arm: right}
  - {test: gripper_open, arm: left}

signals:
  picked:
    - {test: gripper_closed, arm: right}
    - {test: lifted, object: baton, height: 0.06}
  offered:
    - {test: at, object: baton, position: [0.48, 0, 0.15], distance: 0.02}
  taken:
    - {test: gripper_closed, arm: left, above: 0.9}
    - {test: near, arm: left, object: baton, offset: [0, 0.11, 0], distance: 0.03}

algo: dexmimicgen
subtasks:
  right:
    - object_ref: baton
      description: Pick the baton up by its red end
      subtask_term_signal: picked
      subtask_term_offset_range: [0, 4]
      selection_strategy: nearest_neighbor_object
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {approach_radius: 0.08}
    - description: Hold it out between the arms
      subtask_term_signal: offered
      subtask_term_offset_range: [15, 20]
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {attached_object: baton}
    - {object_ref: baton, description: Let go and draw back}
  left:
    - object_ref: baton
      description: Take it by its yellow end
      subtask_term_signal: taken
      subtask_term_offset_range: [3, 6]
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {approach_radius: 0.08}
    - object_ref: mat
      description: Lay it on the mat
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {approach_radius: 0.04, attached_object: baton}

constraints:
  - {constraint_type: sequential, eef_subtask_constraint_tuple: [[right, 1], [left, 0]]}
  - {constraint_type: sequential, eef_subtask_constraint_tuple: [[left, 0], [right, 2]]}
  - {constraint_type: sequential, eef_subtask_constraint_tuple: [[right, 2], [left, 1]]}

operator:
  right:
    - {object: baton, offset: [0, -0.11, 0.07], yaw: 0}
    - {object: baton, offset: [0, -0.11, -0.012], yaw: 0, speed: 0.1, gripper: 1, pause_s: 0.2}
    - {offset: [0, 0, 0.08]}
    - {position: [0.48, 0, 0.15], holding: baton, yaw: 0}
    - {meet: offered}
    - {meet: taken, gripper: 0}
    - {offset: [0, -0.03, 0.07]}
    - {meet: free}
  left:
    - {meet: offered, object: baton, offset: [0, 0.11, 0.08], yaw: 0}
    - {object: baton, offset: [0, 0.11, -0.012], yaw: 0, speed: 0.1, gripper: 1, pause_s: 0.2}
    - {meet: taken}
    - {meet: free, object: mat, holding: baton, offset: [0, 0, 0.08], yaw: 0}
    - {object: mat, holding: baton, offset: [0, 0, 0.024], speed: 0.08, gripper: 0, pause_s: 0.1}
    - {offset: [0, 0, 0.06]}
