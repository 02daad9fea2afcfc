description: The task's fixed arm by IK. Any other will do, as with robot:=franka.
scene: {task: stack}

session:
  anchor_x: 0.15
  anchor_y: 0.35  # beside the robot, whose elbow would be in the face of someone behind it
  anchor_z: -0.85  # so that hands at waist height are over the table, which is the scene's floor

ik:
  right:
    enabled: true
    settings:
      robot_path: arm
      ee_rot_y_deg: 180  # the fingers point where the hand does

grasp:
  right: {enabled: true, prim_path: arm}
