description: A seven-joint GELLO drives a Franka.
scene: {task: stack, robot: franka}

gello:
  right:
    enabled: true
    settings: {robot_path: arm, config: gello_franka, mode: eef_delta, pos_scale: 1.0}
