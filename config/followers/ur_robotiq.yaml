# Universal Robots' ROS 2 driver, and PickNik's for a Robotiq 2F-85 in the namespace /robotiq,
# as docs/real-arm.md starts it.
joint_states: /joint_states
commands: /forward_position_controller/commands
controller: forward_position_controller
max_lead_rad: 0.05
effort_unit: A  # the driver puts motor current in `effort`
wrench: /force_torque_sensor_broadcaster/wrench
wrench_frame: pendant_tcp
program_running: /io_and_status_controller/robot_program_running
safety_mode: /io_and_status_controller/safety_mode
speed_scaling: /speed_scaling_state_broadcaster/speed_scaling
gripper:
  type: parallel_gripper_command
  name: /robotiq/robotiq_gripper_controller/gripper_cmd
  joint_states: /robotiq/joint_states
  joint: robotiq_85_left_knuckle_joint
  open: 0
  closed: 0.7929
