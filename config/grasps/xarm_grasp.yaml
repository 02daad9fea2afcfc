# For the two_finger gripper, whose joint has the name and the travel of an xArm's. In degrees.
joints:
  - {name: drive_joint, target_range: [0, 48]}
