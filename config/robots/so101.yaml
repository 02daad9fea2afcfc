# The SO-101, from the official Menagerie, which downloads it at first use. Each joint's zero is
# the middle of its range, as in LeRobot's degrees.
name: so101
arms:
  arm:
    model: {menagerie: robotstudio_so101/so101.xml, package: mujoco-menagerie}
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
    home: [0, -0.6, 0.3, 1.5, 0]
    calibration_pose: [0, 0, 0, 0, 0]
    # The fixed jaw's link. In the tool's frame that jaw is at +x, and the camera's mount at +y.
    flange_site: gripper
    flange_rpy: [0, 3.14159265, 0]
    tool: [-0.012, 0, 0.104]  # level with the tips, and 2 cm from the fixed jaw's
    max_speed: 1.5
    limit_margin: 0.45  # a real wrist bends further than the model's, and rolls a whole turn
    gripper:
      name: jaw
      actuator: gripper
      joint: gripper
      reversed: true
      grasp_offset: [0, 0, -0.006]
      grasp_yaw: 1.5708
