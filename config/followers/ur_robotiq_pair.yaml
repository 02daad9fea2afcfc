# As ur_pair, and PickNik's driver for each Robotiq 2F-85, in /left_robotiq and /right_robotiq.
joint_states: /{arm}_ur/joint_states
commands: /{arm}_ur/forward_position_controller/commands
controller: forward_position_controller
controller_manager: /{arm}_ur/controller_manager
max_lead_rad: 0.05
effort_unit: A  # the driver puts motor current in `effort`
wrench: /{arm}_ur/force_torque_sensor_broadcaster/wrench
wrench_frame: pendant_tcp
program_running: /{arm}_ur/io_and_status_controller/robot_program_running
safety_mode: /{arm}_ur/io_and_status_controller/safety_mode
speed_scaling: /{arm}_ur/speed_scaling_state_broadcaster/speed_scaling
gripper:
  type: parallel_gripper_command
  name: /{arm}_robotiq/robotiq_gripper_controller/gripper_cmd
  joint_states: /{arm}_robotiq/joint_states
  joint: robotiq_85_left_knuckle_joint
  open: 0
  closed: 0.7929
