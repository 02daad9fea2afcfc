# An SO-101 on its own servo bus, which feetech_follower drives. docs/real-arm.md lists every key.
joint_states: "{arm}/driver/joint_states"
commands: "{arm}/driver/commands"
command_type: joint_state
readiness: "{arm}/driver/readiness"
limits: so101_real
rate_hz: 100
stale_s: 0.3
max_step_rad: 0.01
max_lead_rad: 0.35  # its servos are soft, and trail a quick command
detect_frozen: false  # a servo at rest repeats its reading
clearance_m: 0.02
gripper:
  type: joint
  joint: gripper
  rate_hz: 100
