# A right hand. Its tool centre point is at [0.045, 0, 0.075].
name: three_finger
model: {path: three_finger.xml}
fingers:  # open and closed
  right_hand_thumb_0_joint: [0, 0]
  right_hand_thumb_1_joint: [0, -1.0472]
  right_hand_thumb_2_joint: [0, -1.0472]
  right_hand_index_0_joint: [0, 1.5708]
  right_hand_index_1_joint: [0, 1.3963]
  right_hand_middle_0_joint: [0, 1.5708]
  right_hand_middle_1_joint: [0, 1.3963]
mount_yaw: 3.1416
grasp_yaw: 1.5708
