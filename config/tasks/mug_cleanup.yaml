# Metres, kilograms and radians. The robot stands on the table at the origin and faces +x.
name: mug_cleanup
instruction: Open the drawer, put the red mug in it and shut it
robot: ur7e

table: {}

objects:
  cabinet: {model: assets/cabinet.xml, fixed: true}
  mug:  # Hollow, 64 mm across and 72 mm high, with its handle along x
    mass: 0.2
    colour: [0.85, 0.12, 0.1]
    friction: 0.8
    parts:
      - {shape: tube, size: [0.028, 0.032, 0.035], position: [0, 0, 0.001]}
      - {shape: cylinder, size: [0.03, 0.003], position: [0, 0, -0.031]}
      # A square foot
      - {shape: box, size: [0.0225, 0.0225, 0.003], position: [0, 0, -0.033]}
      - {shape: capsule, size: [0.004, 0.01], position: [0.042, 0, 0.022], rpy: [0, 1.5708, 0]}
      - {shape: capsule, size: [0.004, 0.02], position: [0.052, 0, 0.002]}
      - {shape: capsule, size: [0.004, 0.01], position: [0.042, 0, -0.018], rpy: [0, 1.5708, 0]}

layouts:  # MimicGen's Mug Cleanup D0 and D1. A spread is half of a range.
  narrow:
    cabinet: {centre: [0.5, 0.28], yaw: -1.5708}
    mug: {centre: [0.47, -0.2], spread: [0.15, 0.075], yaw_spread: 3.1416}
  wide:
    cabinet: {centre: [0.5, 0.28], spread: [0.1, 0.05], yaw: -1.5708, yaw_spread: 0.5236}
    mug: {centre: [0.47, -0.2], spread: [0.2, 0.075], yaw_spread: 3.1416}
placement: {drop_height: 0.001, settle_s: 0.1}

cameras:
  cam1: {position: [1.2, 0, 0.9], look_at: [0.52, 0.05, 0.04], fovy_deg: 46}
  cam2: {arm: arm, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0], fovy_deg: 60}

success:  # The mug stands on the drawer's floor, and the drawer is within 1 cm of shut.
  - {test: inside, object: mug, container: cabinet/drawer, radius: 0.065, heights: [0.033, 0.039]}
  - {test: upright, object: mug}
  - {test: joint, object: cabinet, joint: slide, below: 0.01}
  - {test: at_rest, object: mug}
  - {test: gripper_open, arm: arm}
  - {test: not, of: {test: touching, object: cabinet/drawer, other: arm}}

operator:
  arm:
    - {object: cabinet/drawer, offset: [0.13, 0, 0.12], yaw: 1.5708, blend: 0.015}
    - {object: cabinet/drawer, offset: [0.127, 0, 0.042], yaw: 1.5708, tolerance: 0.001, gripper: 1}
    - {object: cabinet, joint: slide, to: 0.143, tolerance: 0.002, gripper: 0}
    - {offset: [0, 0, 0.07], blend: 0.03}
    - {object: mug, offset: [0, 0, 0.085], yaw: 1.5708, blend: 0.012}
    - {object: mug, offset: [0, 0, 0.008], yaw: 1.5708, gripper: 1, pause_s: 0.1}
    - {offset: [0, 0, 0.135], blend: 0.025}
    - {object: cabinet/drawer, holding: mug, offset: [0.004, 0, 0.15], yaw: 1.5708, blend: 0.008}
    - {object: cabinet/drawer, holding: mug, offset: [0.004, 0, 0.038], speed: 0.12, tolerance: 0.003, gripper: 0}
    - {offset: [0, 0, 0.07], blend: 0.025}
    - {object: cabinet/drawer, offset: [0.127, 0, 0.11], blend: 0.012}
    - {object: cabinet/drawer, offset: [0.127, 0, 0.042], yaw: 1.5708, tolerance: 0.001, gripper: 1}
    - {object: cabinet, joint: slide, to: 0.002, tolerance: 0.002, gripper: 0}
    - {offset: [0, 0, 0.06]}
