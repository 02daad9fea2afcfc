# Universal Robots' ROS 2 driver, and the reference rig's Modbus node for the gripper.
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
  type: float32
  name: /robotiq_gripper/command_percent
  open: 0  # for a driver that takes a width, swap these two
  closed: 1
