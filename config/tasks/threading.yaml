# Metres, kilograms and radians. The robot stands on the table at the origin and faces +x.
name: threading
instruction: Thread the needle through the red ring
robot: ur7e

table: {}

objects:
  needle: {model: assets/needle.xml}
  tripod:  # It stands free. Its origin is the middle of the ring, whose axis is x.
    mass: 0.3
    colour: [0.16, 0.17, 0.2]
    friction: 0.8
    parts:
      # The needle's radius is 0.004, and the ring's first size is that plus the clearance.
      - {shape: tube, size: [0.0069, 0.016, 0.005], rpy: [0, 1.5708, 0], colour: [0.85, 0.12, 0.1]}
      - {shape: capsule, size: [0.005, 0.019], position: [0, 0, -0.037]}
      - {shape: capsule, size: [0.005, 0.0361], position: [0.03, 0, -0.075], rpy: [0, -0.9828, 0]}
      - {shape: capsule, size: [0.005, 0.0361], position: [-0.015, 0.026, -0.075], rpy: [0, -0.9828, 2.0944]}
      - {shape: capsule, size: [0.005, 0.0361], position: [-0.015, -0.026, -0.075], rpy: [0, -0.9828, -2.0944]}

layouts:  # MimicGen's Threading D0 and D1. A spread is half of a range.
  narrow:
    needle: {centre: [0.45, 0.18], spread: [0.075, 0.05], yaw_spread: 0.5236}
    tripod: {centre: [0.55, -0.13]}
  wide:
    needle: {centre: [0.45, 0.18], spread: [0.125, 0.05], yaw_spread: 2.0944}
    tripod: {centre: [0.55, -0.13], spread: [0.125, 0.05], yaw_spread: 1.0472}
placement: {drop_height: 0.001, settle_s: 0.1}

cameras:
  cam1: {position: [1.1, 0.04, 0.7], look_at: [0.52, 0.04, 0.05]}
  cam2: {arm: arm, position: [0, 0.05, 0.08], look_at: [0, 0, 0.2666], up: [0, 1, 0], fovy_deg: 60}

success:  # The needle hangs in the ring by itself, with at least 3 cm of it through.
  - {test: inside, object: tripod, container: needle/tip, radius: 0.007, heights: [-0.09, -0.035]}
  - {test: upright, object: tripod}
  - {test: at_rest, object: needle}
  - {test: gripper_open, arm: arm}
  - {test: not, of: {test: touching, object: needle, other: arm}}

operator:
  arm:
    - {object: needle, offset: [0, 0, 0.07], yaw: 1.5708, symmetry: 1, blend: 0.015}
    - {object: needle, offset: [0, 0, -0.009], yaw: 1.5708, symmetry: 1, gripper: 1, pause_s: 0.1}
    - {offset: [0, 0, 0.12], blend: 0.05}
    - {object: tripod, holding: needle/tip, offset: [-0.05, 0, 0.035], yaw: 1.5708, symmetry: 1, blend: 0.02}
    - {object: tripod, holding: needle/tip, offset: [-0.012, 0, 0], speed: 0.1, tolerance: 0.0007}
    - {object: tripod, holding: needle/tip, offset: [0.072, 0, 0], speed: 0.07, tolerance: 0.002, gripper: 0}
    - {offset: [0, 0, 0.06]}
