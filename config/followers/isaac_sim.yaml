# Isaac Sim's ROS 2 bridge, as its joint control graph names the topics. Launch with use_sim_time:=true.
joint_states: /joint_states
commands: /joint_command
command_type: joint_state
stale_s: 0.5
gripper:
  type: joint
  joint: finger_joint
  open: 0
  closed: 0.7929
