description: Two GELLOs drive two UR7e.
scene: {task: stack, robot: ur7e_pair}

gello:
  left:
    enabled: true
    settings: {robot_path: left, config: gello_ur, port: /dev/ttyUSB0, mode: eef_delta, pos_scale: 1.0}
  right:
    enabled: true
    settings: {robot_path: right, config: gello_ur, port: /dev/ttyUSB1, mode: eef_delta, pos_scale: 1.0}
