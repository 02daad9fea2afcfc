# Two UR7e side by side, each with a Robotiq 2F-85.
name: ur7e_pair
arms:
  right: {like: ur7e, base_position: [0, -0.35, 0]}
  left: {like: ur7e, base_position: [0, 0.35, 0]}
