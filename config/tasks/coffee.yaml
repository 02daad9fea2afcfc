# Metres, kilograms and radians. The robot stands on the table at the origin and faces +x.
name: coffee
instruction: Put the pod in the coffee machine and shut the lid
robot: ur7e

table: {}

objects:
  machine: {model: assets/coffee_machine.xml, fixed: true}
  pod:  # 40 mm across, which leaves just under 2 mm on each side in the machine's holder
    mass: 0.025
    symmetry: 36
    colour: [0.95, 0.94, 0.9]
    friction: 0.6
    parts:
      - {shape: cylinder, size: [0.02, 0.0215], position: [0, 0, 0.0005]}
      # A square foot
      - {shape: box, size: [0.014, 0.014, 0.003], position: [0, 0, -0.019]}
      - {shape: cylinder, size: [0.017, 0.0005], position: [0, 0, 0.022], colour: [0.1, 0.5, 0.25], solid: false}

layouts:  # MimicGen's Coffee D0 and D1. A spread is half of a range.
  narrow:
    machine: {centre: [0.53, -0.13], joints: {hinge: 1.85}}
    pod: {centre: [0.48, 0.16], spread: [0.03, 0.03]}
  wide:
    machine: {centre: [0.53, -0.13], spread: [0.05, 0.05], yaw_spread: 0.7854, joints: {hinge: 1.85}}
    pod: {centre: [0.48, 0.16], spread: [0.125, 0.065]}
placement: {drop_height: 0.001, settle_s: 0.1}

cameras:
  cam1: {position: [1.08, 0.02, 0.65], look_at: [0.5, 0.02, 0.07]}
  cam2: {arm: arm, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0], fovy_deg: 60}

success:  # The pod stands on the holder's floor, and the lid is within 5 mm of shut.
  - {test: inside, object: pod, container: machine/holder, radius: 0.004, heights: [0.02, 0.025]}
  - {test: joint, object: machine, joint: hinge, below: 0.05}
  - {test: at_rest, object: pod}
  - {test: gripper_open, arm: arm}
  - {test: not, of: {test: touching, object: machine/lid, other: arm}}

operator:
  arm:
    - {object: pod, offset: [0, 0, 0.08], yaw: 1.5708, blend: 0.015}
    - {object: pod, offset: [0, 0, -0.001], yaw: 1.5708, gripper: 1, pause_s: 0.1}
    - {offset: [0, 0, 0.25], blend: 0.07}  # high enough to pass over the lid
    - {object: machine/holder, holding: pod, offset: [0.005, 0, 0.18], yaw: 1.5708, blend: 0.025}
    - {object: machine/holder, holding: pod, offset: [0, 0, 0.057], tolerance: 0.0007}
    - {object: machine/holder, holding: pod, offset: [0, 0, 0.036], speed: 0.06, tolerance: 0.002, gripper: 0}
    # Over the lid and down behind it, to push it with the open fingers.
    - {object: machine, offset: [0, 0, 0.26], yaw: 1.5708, blend: 0.025}
    - {object: machine, offset: [-0.11, 0, 0.255], blend: 0.015}
    - {object: machine, offset: [-0.108, 0, 0.2], tolerance: 0.004}
    - {object: machine, joint: hinge, to: 0, keep_orientation: true, tolerance: 0.002}
    - {offset: [0, 0, 0.05]}
