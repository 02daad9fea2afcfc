# Two SO-101 side by side, 30 cm apart. For real arms, copy this and measure your own bases: the
# arms are kept from touching by these poses.
name: so101_pair
arms:
  right: {like: so101, base_position: [0, -0.15, 0]}
  left: {like: so101, base_position: [0, 0.15, 0]}
