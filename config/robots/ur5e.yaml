# Menagerie's UR5e as it is, with a Robotiq 2F-85.
name: ur5e
arms:
  arm:
    model: {menagerie: universal_robots_ur5e/ur5e.xml}
    joints:
      - shoulder_pan_joint
      - shoulder_lift_joint
      - elbow_joint
      - wrist_1_joint
      - wrist_2_joint
      - wrist_3_joint
    home: [-3.302, -1.563, 1.607, -1.523, -1.615, -3.118]
    calibration_pose: [0, -1.5708, 1.5708, -1.5708, -1.5708, 0]
    flange_site: attachment_site
    tool: [0, 0, 0.156]  # between the fingertips
    ik_weights: [2, 2, 1.5, 1, 1, 0.5]
    max_speed: 0.625
    gripper:
      name: robotiq_2f85
      model: {menagerie: robotiq_2f85/2f85.xml}
      actuator: fingers_actuator
      joint: right_driver_joint
      grasp_yaw: 1.5708
