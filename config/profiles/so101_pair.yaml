description: Two SO-101 leaders drive two SO-101.
scene: {task: so101_stack, robot: so101_pair}

gello:
  left:
    enabled: true
    settings: {robot_path: left, config: so101, port: /dev/ttyACM0, mode: joint}
  right:
    enabled: true
    settings: {robot_path: right, config: so101, port: /dev/ttyACM1, mode: joint}
