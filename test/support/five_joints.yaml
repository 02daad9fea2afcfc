name: five_joints
arms:
  arm:
    model: {path: five_joints.xml}
    joints: [pan, shoulder, elbow, pitch, roll]
    home: [0, 0.3, -0.1, 1.37, 0]
    flange_site: hand
    tool: [0, 0, 0.075]
    max_speed: 1.5
    gripper: {name: jaw, joint: jaw, actuator: jaw, reversed: true, grasp_offset: [0, 0, -0.006], grasp_yaw: 1.5708}
