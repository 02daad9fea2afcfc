# A three-finger hand on the right and a two-finger gripper on the left, with no arms.
name: floating_pair
arms:
  right:
    floating: true
    gripper: three_finger
    tool: [0.045, 0, 0.075]
    home: [0.45, -0.2, 0.25, 0, 0, 0]
  left:
    floating: true
    gripper: two_finger
    tool: [0, 0, 0.168]
    home: [0.45, 0.2, 0.25, 0, 0, 0]
