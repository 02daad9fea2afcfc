# A two-finger gripper with no arm.
name: floating
arms:
  arm: {floating: true, gripper: two_finger, tool: [0, 0, 0.168], home: [0.45, 0, 0.25, 0, 0, 0]}
