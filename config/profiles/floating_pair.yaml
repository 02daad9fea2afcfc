description: A floating gripper and a floating hand. The sticks move the tracking space.
scene: {task: stack, robot: floating_pair}

session:
  coordinate_system: isaac_sim
  anchor_x: 0.0
  anchor_z: -0.95  # so that hands at waist height are over the table, which is the scene's floor
  anchor_rotation_mode: fixed
  anchor_fixed_height: true

floating:
  left:
    enabled: true
    settings:
      prim_path: left
      pos_kp: 20.0
      pos_kd: 0.5
      orient_kp: 20.0
      orient_kd: 0.2
      target_rot_y_deg: 180  # the fingers point where the hand does
  right:
    enabled: true
    settings:
      prim_path: right
      pos_kp: 20.0
      pos_kd: 0.5
      orient_kp: 20.0
      orient_kd: 0.2
      target_rot_y_deg: 180  # the fingers point where the hand does

grasp:
  left:
    enabled: true
    prim_path: left
    config_path: builtin://xarm_grasp
  right:
    enabled: true
    prim_path: right
    config_path: builtin://dex3_grasp

locomotion:
  enabled: true
  settings:
    prim_path: /Teleop/Markers/TrackingOrigin
    drive_mode: auto
    linear_step: 0.0033
    angular_step: 0.0033
