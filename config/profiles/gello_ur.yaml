description: A GELLO drives a UR7e.
scene: {task: stack, robot: ur7e}

gello:
  right:
    enabled: true
    settings: {robot_path: arm, config: gello_ur, mode: eef_delta, pos_scale: 1.0}
