# For the three_finger hand, whose joints have a Dex3's names. In degrees.
joints:
  - {name: right_hand_thumb_0_joint, target_range: [0, 0]}
  - {name: right_hand_thumb_1_joint, target_range: [0, -60]}
  - {name: right_hand_thumb_2_joint, target_range: [0, -60]}
  - {name: right_hand_index_0_joint, target_range: [0, 90]}
  - {name: right_hand_index_1_joint, target_range: [0, 80]}
  - {name: right_hand_middle_0_joint, target_range: [0, 90]}
  - {name: right_hand_middle_1_joint, target_range: [0, 80]}
