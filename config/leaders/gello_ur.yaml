# The reference rig's GELLO for a UR arm. Offsets and trigger angles depend on how the servos were
# mounted, so measure your own with `demoforge leader calibrate`. A real arm refuses this file.
port: /dev/ttyUSB0
baud_rate: 57600
joint_ids: [1, 2, 3, 4, 5, 6]
joint_offsets: [0, 1.571, 4.712, 4.712, 4.712, 3.142]
joint_signs: [1, 1, -1, 1, 1, 1]
gripper_id: 7
gripper_open_deg: 210.649609375
gripper_closed_deg: 168.849609375
start_joints: [0, -1.57, 1.57, -1.57, -1.57, 0]
