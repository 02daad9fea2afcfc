# A UR7e with a Robotiq 2F-85. Menagerie has no UR7e, so this is its UR5e, whose housing is the
# same, with the link offsets of the UR7e's DH table.
name: ur7e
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
    tool: [0, 0, 0.174]
    body_positions:
      shoulder_link: [0, 0, 0.1625]
      wrist_1_link: [0, 0, 0.3922]
      wrist_2_link: [0, 0.1263, 0]
      wrist_3_link: [0, 0, 0.0997]
    site_positions:
      attachment_site: [0, 0.0996, 0]
    ik_weights: [2, 2, 1.5, 1, 1, 0.5]
    max_speed: 0.625  # as the controller allows a person; the arm itself can do 3.14
    gripper:
      name: robotiq_2f85
      model: {menagerie: robotiq_2f85/2f85.xml}
      actuator: fingers_actuator
      joint: right_driver_joint
      grasp_offset: [0, 0, -0.018]
      grasp_yaw: 1.5708
