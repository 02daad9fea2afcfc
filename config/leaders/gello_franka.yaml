# A seven-joint GELLO for a Franka. Offsets, signs and trigger angles depend on how the servos were
# mounted, so measure your own with `demoforge leader calibrate`.
port: /dev/ttyUSB0
baud_rate: 57600
joint_ids: [1, 2, 3, 4, 5, 6, 7]
joint_offsets: [3.142, 3.142, 3.142, 4.712, 3.142, 1.571, 3.142]
joint_signs: [1, -1, 1, 1, 1, -1, 1]
gripper_id: 8
gripper_open_deg: 195
gripper_closed_deg: 152
start_joints: [0, 0, 0, -1.571, 0, 1.571, 0]
