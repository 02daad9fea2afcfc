# A little of everything, but no object changes its hue, and no distractor looks like one.
# Copy it, and give the copy as --config.
randomisers:
  - {type: textures, targets: [ground]}
  - {type: background}
  - {type: colours, targets: [objects, robot], amount: 0.25}
  - {type: distractors, count: [2, 6], within: 0.3}
  - {type: lights, brightness: [0.6, 1.3], tint: 0.1}
  - {type: camera, position: 0.01, angle_deg: 3, fovy_deg: 3}
