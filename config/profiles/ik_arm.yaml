description: One arm by IK. The sticks teleport its base.
scene: {task: stack, robot: mobile_ur5e}

session:
  coordinate_system: isaac_sim
  anchor_x: 0.15
  anchor_z: -0.75  # so that hands at waist height are over the table, which is the scene's floor
  anchor_rotation_mode: fixed
  anchor_fixed_height: true

ik:
  right:
    enabled: true
    settings:
      robot_path: arm
      solver: position-based
      method: damped-least-squares
      vr_target_filter: 0.0
      max_joint_step: 0.0
      ee_rot_y_deg: 180  # the fingers point where the hand does

grasp:
  right:
    enabled: true
    prim_path: arm
    config_path: builtin://xarm_grasp

locomotion:
  enabled: true
  settings:
    prim_path: base
    drive_mode: teleport
    linear_step: 0.0033
    angular_step: 0.0033
