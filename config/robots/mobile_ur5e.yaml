# A UR5e with a two-finger gripper, on a mobile base.
name: mobile_ur5e
arms:
  arm: {like: ur5e, carrier: base, gripper: two_finger, tool: [0, 0, 0.168]}
  base:
    model: {path: cart.xml}
    joints: [x, y, lift, yaw]
    home: [0, 0, 0, 0]
    flange_site: deck
