# Two URs, each with its driver in a namespace of its own: /left_ur and /right_ur.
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
