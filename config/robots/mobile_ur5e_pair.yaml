# Two UR5e on a mobile base: the right with a three-finger hand, the left with a two-finger gripper.
name: mobile_ur5e_pair
arms:
  right:
    like: ur5e
    carrier: base
    base_position: [0, -0.33, 0]
    gripper: three_finger
    tool: [0.045, 0, 0.075]
  left:
    like: ur5e
    carrier: base
    base_position: [0, 0.33, 0]
    gripper: two_finger
    tool: [0, 0, 0.168]
  base:
    model: {path: cart.xml}
    joints: [x, y, lift, yaw]
    home: [0, 0, 0, 0]
    flange_site: deck
