# Isaac Sim's ROS 2 bridge, as its joint control graph names the topics. Launch with use_sim_time:=true.
joint_states: /joint_states
commands: /joint_command
command_type: joint_state
stale_s: 0.5
max_lead_rad: 0.35  # a simulated drive may be soft
detect_frozen: false  # a body that PhysX puts to sleep repeats its reading
effort_unit: N m
gripper:
  type: joint
  joint: finger_joint
  open: 0
  closed: 0.7929
