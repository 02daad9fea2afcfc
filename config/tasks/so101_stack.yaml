# Metres, kilograms and radians. The robot stands on the table at the origin and faces +x.
name: so101_stack
instruction: Stack the red cube on the green cube
robot: so101

table: {size: [1.0, 1.0], centre: [0.2, 0]}

objects:
  red_cube:  # 2.5 cm
    mass: 0.012
    symmetry: 4
    colour: [0.85, 0.12, 0.1]
    parts: [{shape: box, size: [0.0125, 0.0125, 0.0125]}]
  green_cube:  # 3 cm
    mass: 0.02
    symmetry: 4
    colour: [0.1, 0.65, 0.2]
    parts: [{shape: box, size: [0.015, 0.015, 0.015]}]

layouts:  # A spread is half of a range.
  narrow:
    red_cube: {centre: [0.21, 0], spread: [0.03, 0.06], yaw_spread: 3.1416}
    green_cube: {centre: [0.21, 0], spread: [0.03, 0.06], yaw_spread: 3.1416}
  wide:
    red_cube: {centre: [0.21, 0], spread: [0.06, 0.12], yaw_spread: 3.1416}
    green_cube: {centre: [0.21, 0], spread: [0.06, 0.12], yaw_spread: 3.1416}
placement: {drop_height: 0.001, settle_s: 0.1}

cameras:
  front: {position: [0.54, 0, 0.3], look_at: [0.21, 0, 0.05]}
  # On the model's camera mount, beside the jaws.
  wrist: {arm: arm, position: [0, 0.055, 0.045], look_at: [-0.012, 0, 0.125], up: [0, 1, 0], fovy_deg: 70}

success:
  - {test: inside, object: red_cube, container: green_cube, radius: 0.012, heights: [0.0255, 0.0295]}
  - {test: at_rest, object: red_cube}
  # People seldom open this jaw more than halfway. On the red cube it is at 0.8.
  - {test: gripper_open, arm: arm, below: 0.75}
  - {test: not, of: {test: touching, object: red_cube, other: arm}}

operator:
  arm:
    - {object: red_cube, offset: [0, 0, 0.04], yaw: 0, symmetry: 4}
    - {object: red_cube, offset: [0, 0, -0.006], yaw: 0, symmetry: 4, speed: 0.06, gripper: 1, pause_s: 0.2}
    - {offset: [0, 0, 0.05], blend: 0.012}
    - {object: green_cube, holding: red_cube, offset: [0, 0, 0.048], yaw: 0, symmetry: 4}
    - {object: green_cube, holding: red_cube, offset: [0, 0, 0.0285], speed: 0.05, tolerance: 0.002, gripper: 0, pause_s: 0.1}
    - {offset: [0, 0, 0.04]}
