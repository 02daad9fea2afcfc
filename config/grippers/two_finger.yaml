# Its tool centre point is at [0, 0, 0.168].
name: two_finger
model: {path: two_finger.xml}
joint: drive_joint
actuator: drive
grasp_offset: [0, 0, -0.018]
grasp_yaw: 1.5708
