# Teleoperate real arms, or another simulator's, and record takes. Start a UR's driver first.
#
# An included file shares this one's arguments, and the first default wins.
launch:
  - arg:
      name: follower
      default: ur
      description: so101, ur_no_gripper, another built-in follower or a file. Or two with a comma.
  - arg:
      name: controller
      default: ""
      description: A built-in controller's name, or a file. Empty means the follower's, or real.
  - arg:
      name: follower_calibration
      default: ""
      description: An SO-101 follower's calibration, or two with a comma.
  - arg:
      name: real
      default: "true"
      description: Whether the follower is outside demoforge.
      choice: [{value: "true"}]

  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/parts/session.launch.yaml

  - node:
      if: $(not-equals .$(var follower_port) .)
      pkg: demoforge_leader
      exec: feetech_follower
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - &task {name: task, value: $(var task), type: str}
        - &robot {name: robot, value: $(var robot), type: str}
        - &profile {name: profile, value: $(var profile), type: str}
        - {name: port, value: $(var follower_port), type: str}
        - {name: calibration, value: $(var follower_calibration), type: str}
        - {name: leader, value: $(var leader), type: str}
        - &use_sim_time {name: use_sim_time, value: $(var use_sim_time), type: bool}

  - node:
      pkg: demoforge_control
      exec: arm_bridge
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - *task
        - *robot
        - *profile
        - {name: follower, value: $(var follower), type: str}
        - *use_sim_time
