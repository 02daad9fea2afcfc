# An SO-101 leader as designed, in the form of LeRobot's calibration file. No two are assembled
# alike, so use LeRobot's file of yours, or `demoforge leader calibrate`. A real arm refuses this one.
shoulder_pan: {id: 1, drive_mode: 0, homing_offset: 0, range_min: 796, range_max: 3298}
shoulder_lift: {id: 2, drive_mode: 0, homing_offset: 0, range_min: 910, range_max: 3184}
elbow_flex: {id: 3, drive_mode: 0, homing_offset: 0, range_min: 946, range_max: 3148}
wrist_flex: {id: 4, drive_mode: 0, homing_offset: 0, range_min: 966, range_max: 3128}
wrist_roll: {id: 5, drive_mode: 0, homing_offset: 0, range_min: 0, range_max: 4095}
gripper: {id: 6, drive_mode: 0, homing_offset: 0, range_min: 2047, range_max: 3247}
