# Metres, kilograms and radians. The robot stands on the table at the origin and faces +x.
name: so101_drawer
instruction: Open the drawer, put the red cube in it and shut it
robot: so101

table: {size: [1.0, 1.0], centre: [0.2, 0]}

objects:
  cabinet: {model: assets/small_cabinet.xml, fixed: true}
  red_cube:  # 2.5 cm
    mass: 0.012
    symmetry: 4
    colour: [0.85, 0.12, 0.1]
    parts: [{shape: box, size: [0.0125, 0.0125, 0.0125]}]

layouts:  # A spread is half of a range.
  narrow:
    cabinet: {centre: [0.22, 0.14], yaw: -1.5708}
    red_cube: {centre: [0.21, -0.1], spread: [0.03, 0.02], yaw_spread: 3.1416}
  wide:
    cabinet: {centre: [0.22, 0.14], spread: [0.04, 0.02], yaw: -1.5708, yaw_spread: 0.5236}
    red_cube: {centre: [0.21, -0.11], spread: [0.06, 0.04], yaw_spread: 3.1416}
placement: {drop_height: 0.001, settle_s: 0.1}

cameras:
  front: {position: [0.5, 0, 0.42], look_at: [0.225, 0.015, 0.03], fovy_deg: 50}
  # On the model's camera mount, beside the jaws.
  wrist: {arm: arm, position: [0, 0.055, 0.045], look_at: [-0.012, 0, 0.125], up: [0, 1, 0], fovy_deg: 70}

success:  # The cube lies on the drawer's floor, and the drawer is within 5 mm of shut.
  - {test: inside, object: red_cube, container: cabinet/drawer, radius: 0.04, heights: [0.0105, 0.0145]}
  - {test: joint, object: cabinet, joint: slide, below: 0.005}
  - {test: at_rest, object: red_cube}
  # People seldom open this jaw more than halfway. On the handle it is at 0.9.
  - {test: gripper_open, arm: arm, below: 0.75}
  - {test: not, of: {test: touching, object: cabinet/drawer, other: arm}}

operator:
  arm:
    - {object: cabinet/drawer, offset: [0.068, 0, 0.05], yaw: 1.5708}
    - {object: cabinet/drawer, offset: [0.068, 0, 0.014], yaw: 1.5708, tolerance: 0.001, gripper: 1}
    - {object: cabinet, joint: slide, to: 0.076, tolerance: 0.002, gripper: 0}
    - {offset: [0, 0, 0.04], blend: 0.012}
    - {object: red_cube, offset: [0, 0, 0.045], yaw: 0, symmetry: 4}
    - {object: red_cube, offset: [0, 0, -0.006], yaw: 0, symmetry: 4, speed: 0.06, gripper: 1, pause_s: 0.2}
    - {offset: [0, 0, 0.06], blend: 0.012}
    - {object: cabinet/drawer, holding: red_cube, offset: [0.004, 0, 0.065], yaw: 1.5708, symmetry: 2}
    # Wide open, the jaw would strike the drawer's side.
    - {object: cabinet/drawer, holding: red_cube, offset: [0.004, 0, 0.014], speed: 0.06, tolerance: 0.002, gripper: 0.72, pause_s: 0.1}
    - {offset: [0, 0, 0.05]}
    - {object: cabinet/drawer, offset: [0.068, 0, 0.05], yaw: 1.5708, gripper: 0}
    - {object: cabinet/drawer, offset: [0.068, 0, 0.014], yaw: 1.5708, tolerance: 0.001, gripper: 1}
    - {object: cabinet, joint: slide, to: 0.001, tolerance: 0.002, gripper: 0}
    - {offset: [0, 0, 0.04]}
