# Metres, kilograms and radians. The robot stands on the table at the origin and faces +x.
name: stack_three
instruction: Stack the red cube on the green cube, and the blue cube on the red one
robot: ur7e

table: {}

objects:
  red_cube:  # 4 cm
    mass: 0.064
    symmetry: 4
    colour: [0.85, 0.12, 0.1]
    parts: [{shape: box, size: [0.02, 0.02, 0.02]}]
  green_cube:  # 5 cm
    mass: 0.125
    symmetry: 4
    colour: [0.1, 0.65, 0.2]
    parts: [{shape: box, size: [0.025, 0.025, 0.025]}]
  blue_cube:  # 4 cm
    mass: 0.064
    symmetry: 4
    colour: [0.12, 0.3, 0.9]
    parts: [{shape: box, size: [0.02, 0.02, 0.02]}]

layouts:  # MimicGen's Stack Three D0 and D1. A spread is half of a range.
  narrow:
    red_cube: {centre: [0.47, 0], spread: [0.1, 0.1], yaw_spread: 3.1416}
    green_cube: {centre: [0.47, 0], spread: [0.1, 0.1], yaw_spread: 3.1416}
    blue_cube: {centre: [0.47, 0], spread: [0.1, 0.1], yaw_spread: 3.1416}
  wide:
    red_cube: {centre: [0.47, 0], spread: [0.2, 0.2], yaw_spread: 3.1416}
    green_cube: {centre: [0.47, 0], spread: [0.2, 0.2], yaw_spread: 3.1416}
    blue_cube: {centre: [0.47, 0], spread: [0.2, 0.2], yaw_spread: 3.1416}
placement: {min_gap: 0.03, drop_height: 0.001, settle_s: 0.1}

cameras:
  cam1: {position: [1.0, 0, 0.65], look_at: [0.5, 0, 0.03]}
  cam2: {arm: arm, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0], fovy_deg: 60}

success:
  - {test: inside, object: red_cube, container: green_cube, radius: 0.02, heights: [0.042, 0.048]}
  - {test: inside, object: blue_cube, container: red_cube, radius: 0.018, heights: [0.037, 0.043]}
  - {test: at_rest, object: blue_cube}
  - {test: gripper_open, arm: arm}
  - {test: not, of: {test: touching, object: blue_cube, other: arm}}

operator:
  arm:
    - {object: red_cube, offset: [0, 0, 0.08], yaw: 0, symmetry: 4, blend: 0.015}
    - {object: red_cube, offset: [0, 0, -0.008], yaw: 0, symmetry: 4, gripper: 1, pause_s: 0.1}
    - {offset: [0, 0, 0.08], blend: 0.03}
    - {object: green_cube, holding: red_cube, offset: [0, 0, 0.08], yaw: 0, symmetry: 4, blend: 0.012}
    - {object: green_cube, holding: red_cube, offset: [0, 0, 0.047], speed: 0.08, gripper: 0}
    - {offset: [0, 0, 0.06], blend: 0.025}
    - {object: blue_cube, offset: [0, 0, 0.1], yaw: 0, symmetry: 4, blend: 0.015}
    - {object: blue_cube, offset: [0, 0, -0.008], yaw: 0, symmetry: 4, gripper: 1, pause_s: 0.1}
    - {offset: [0, 0, 0.12], blend: 0.03}
    - {object: red_cube, holding: blue_cube, offset: [0, 0, 0.07], yaw: 0, symmetry: 4, blend: 0.012}
    - {object: red_cube, holding: blue_cube, offset: [0, 0, 0.042], speed: 0.08, gripper: 0}
    - {offset: [0, 0, 0.06]}
