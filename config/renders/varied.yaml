# A little of everything. Copy it, and give the copy as --config.
randomisers:
  - {type: textures, targets: [floor]}
  - {type: background}
  - {type: lights}
  - {type: colours, targets: [objects, robot], amount: 0.25}
  - {type: camera, position: 0.01, angle_deg: 3, fovy_deg: 3}
  - {type: distractors, count: [2, 6]}
