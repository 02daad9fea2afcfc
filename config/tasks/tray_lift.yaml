# Metres, kilograms and radians. The arms stand at y = -0.35 and 0.35, and face +x.
name: tray_lift
instruction: Lift the tray by both handles, and keep it level
robot: ur7e_pair

floor: {texture: assets/planks.png, tile_size: 0.5}

objects:
  tray:  # Too heavy for one gripper to hold level.
    mass: 1.2
    radius: 0.27
    colour: [0.15, 0.35, 0.7]
    parts:
      - {shape: box, size: [0.13, 0.18, 0.004], position: [0, 0, 0.004]}
      - {shape: box, size: [0.004, 0.18, 0.012], position: [0.126, 0, 0.02]}
      - {shape: box, size: [0.004, 0.18, 0.012], position: [-0.126, 0, 0.02]}
      - {shape: box, size: [0.122, 0.004, 0.026], position: [0, 0.176, 0.034]}
      - {shape: box, size: [0.122, 0.004, 0.026], position: [0, -0.176, 0.034]}
      - {shape: box, size: [0.012, 0.045, 0.012], position: [0, 0.225, 0.048], colour: [0.9, 0.75, 0.1]}
      - {shape: box, size: [0.012, 0.045, 0.012], position: [0, -0.225, 0.048], colour: [0.9, 0.75, 0.1]}

layouts:
  narrow:
    tray: {centre: [0.52, 0], spread: [0.03, 0.03], yaw_spread: 0.15}
  wide:
    tray: {centre: [0.52, 0], spread: [0.1, 0.15], yaw_spread: 0.7}
placement: {base_clearance: 0.15, drop_height: 0.001, settle_s: 0.1}

cameras:
  cam1: {position: [1.45, 0, 0.8], look_at: [0.45, 0, 0.1]}
  cam2: {arm: right, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0]}
  cam3: {arm: left, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0]}

success:
  - {test: lifted, object: tray, height: 0.12}
  - {test: upright, object: tray, max_tilt: 0.05}

signals:
  right_holds:
    - {test: gripper_closed, arm: right, above: 0.9}
    - {test: near, arm: right, object: tray, offset: [0, -0.235, 0.04], distance: 0.03}
  left_holds:
    - {test: gripper_closed, arm: left, above: 0.9}
    - {test: near, arm: left, object: tray, offset: [0, 0.235, 0.04], distance: 0.03}

algo: dexmimicgen
subtasks:
  right:
    - &reach
      object_ref: tray
      description: Take hold of a handle
      subtask_term_signal: right_holds
      subtask_term_offset_range: [3, 6]
      selection_strategy: nearest_neighbor_object
      action_noise: 0.02
      num_interpolation_steps: 5
      algo_params: {approach_radius: 0.08}
    - &lift {object_ref: tray, description: Lift the tray, num_interpolation_steps: 5}
  left:
    - {<<: *reach, subtask_term_signal: left_holds}
    - *lift

constraints:
  - constraint_type: coordination
    eef_subtask_constraint_tuple: [[right, 1], [left, 1]]
    coordination_scheme: transform
    coordination_synchronize_start: true

operator:
  right:
    - {object: tray, offset: [0, -0.235, 0.13], yaw: 0}
    - {object: tray, offset: [0, -0.235, 0.035], yaw: 0, speed: 0.1, gripper: 1, pause_s: 0.3}
    - {meet: lift, offset: [0, 0, 0.16], speed: 0.08}
  left:
    - {object: tray, offset: [0, 0.235, 0.13], yaw: 0}
    - {object: tray, offset: [0, 0.235, 0.035], yaw: 0, speed: 0.1, gripper: 1, pause_s: 0.3}
    - {meet: lift, offset: [0, 0, 0.16], speed: 0.08}
