# Metres, kilograms and radians. The robot stands on the table at the origin and faces +x.
name: sort
instruction: Put the {item} in the {colour} bowl
variables: {item: [cube, can, sponge], colour: [blue, white]}
robot: ur7e

table: {}

objects:
  cube:
    mass: 0.064
    symmetry: 4
    colour: [0.85, 0.12, 0.1]
    parts: [{shape: box, size: [0.02, 0.02, 0.02]}]
  can:
    mass: 0.08
    symmetry: 36
    colour: [0.1, 0.65, 0.2]
    parts:
      - {shape: cylinder, size: [0.022, 0.0215], position: [0, 0, 0.0005]}
      # A square foot
      - {shape: box, size: [0.0155, 0.0155, 0.003], position: [0, 0, -0.019]}
      - {shape: cylinder, size: [0.019, 0.0005], position: [0, 0, 0.022], colour: [0.8, 0.82, 0.85], solid: false}
  sponge:
    mass: 0.02
    symmetry: 2
    colour: [0.98, 0.82, 0.1]
    parts: [{shape: box, size: [0.033, 0.02, 0.016]}]
  blue_bowl: {model: assets/bowl.xml, symmetry: 20, colour: [0.12, 0.3, 0.9]}
  white_bowl: {model: assets/bowl.xml, symmetry: 20, colour: [0.95, 0.95, 0.95]}

layouts:
  narrow:  # Each has its own place.
    cube: {centre: [0.34, -0.13], spread: [0.015, 0.04], yaw_spread: 3.1416}
    can: {centre: [0.47, -0.13], spread: [0.015, 0.04]}
    sponge: {centre: [0.6, -0.13], spread: [0.015, 0.04], yaw_spread: 3.1416}
    blue_bowl: {centre: [0.36, 0.15]}
    white_bowl: {centre: [0.58, 0.15]}
  wide:  # The objects share 0.4 by 0.2 m and the bowls 0.4 by 0.15 m, so no place tells them apart.
    cube: {centre: [0.48, -0.13], spread: [0.2, 0.1], yaw_spread: 3.1416}
    can: {centre: [0.48, -0.13], spread: [0.2, 0.1]}
    sponge: {centre: [0.48, -0.13], spread: [0.2, 0.1], yaw_spread: 3.1416}
    blue_bowl: {centre: [0.48, 0.18], spread: [0.2, 0.075]}
    white_bowl: {centre: [0.48, 0.18], spread: [0.2, 0.075]}
placement: {min_gap: 0.04, drop_height: 0.001, settle_s: 0.1}

cameras:
  cam1: {position: [1.1, 0.04, 0.8], look_at: [0.52, 0.04, 0.02]}
  cam2: {arm: arm, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0], fovy_deg: 60}

success:
  - {test: inside, object: "{item}", container: "{colour}_bowl", radius: 0.045, heights: [0.015, 0.045]}
  - {test: upright, object: "{colour}_bowl"}
  - {test: at_rest, object: "{item}"}
  - {test: gripper_open, arm: arm}
  - {test: not, of: {test: touching, object: "{item}", other: arm}}
  - test: not  # It is the only one there.
    of:
      test: any
      of:
        - {test: all, of: [&cube {test: inside, object: cube, container: "{colour}_bowl", radius: 0.07, heights: [0, 0.12]}, &can {test: inside, object: can, container: "{colour}_bowl", radius: 0.07, heights: [0, 0.12]}]}
        - {test: all, of: [*cube, &sponge {test: inside, object: sponge, container: "{colour}_bowl", radius: 0.07, heights: [0, 0.12]}]}
        - {test: all, of: [*can, *sponge]}

operator:
  arm:
    - {object: "{item}", offset: [0, 0, 0.08], yaw: 1.5708, blend: 0.015}
    - {object: "{item}", offset: [0, 0, -0.008], yaw: 1.5708, gripper: 1, pause_s: 0.1}
    - {offset: [0, 0, 0.09], blend: 0.035}
    - {object: "{colour}_bowl", holding: "{item}", offset: [0, 0, 0.095], blend: 0.02}
    - {object: "{colour}_bowl", holding: "{item}", offset: [0, 0, 0.032], speed: 0.1, gripper: 0}
    - {offset: [0, 0, 0.07]}
