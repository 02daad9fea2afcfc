# Teleoperate a real arm, or another simulator's, and record takes. Start its driver first.
#
# An included file shares this one's arguments, and the first default wins.
launch:
  - arg:
      name: follower
      default: ur
      description: ur_no_gripper, another built-in follower, or a file that names the driver's topics.
  - arg:
      name: controller
      default: real
      description: A built-in controller's name, or a controller file.
  - arg:
      name: real
      default: "true"
      description: Whether the follower is outside demoforge.
      choice: [{value: "true"}]

  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/parts/session.launch.yaml

  - node:
      pkg: demoforge_control
      exec: arm_bridge
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - {name: task, value: $(var task), type: str}
        - {name: robot, value: $(var robot), type: str}
        - {name: profile, value: $(var profile), type: str}
        - {name: follower, value: $(var follower), type: str}
        - {name: use_sim_time, value: $(var use_sim_time), type: bool}
