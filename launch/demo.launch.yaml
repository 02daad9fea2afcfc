# teleop_sim, with a script moving an emulated GELLO. It ends when the script has its takes.
#
# An included file shares this one's arguments, and the first default wins. So those below replace
# teleop_sim's, and its others can be given as usual.
launch:
  - arg:
      name: takes
      default: "3"
      description: How many successful takes to record.
  - arg:
      name: seed
      default: "0"
      description: Seeds the layouts, and the script's pace and tremor.
  - arg:
      name: video_size
      default: 640x360
      description: The videos' width and height in pixels.
  - arg:
      name: port
      default: $(env XDG_RUNTIME_DIR $(env TMPDIR /tmp))/$(anon demoforge_gello)
      description: Where the script puts a symlink to its emulated GELLO.
  - arg:
      name: keys
      default: "false"
      description: Whether to read single keys from this terminal.

  # The script calls engage, which must not reach a real rig on the network. A sourced ROS 2 has
  # set this to SUBNET, so no earlier value is taken for the user's own.
  - set_env: {name: ROS_AUTOMATIC_DISCOVERY_RANGE, value: LOCALHOST}

  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/teleop_sim.launch.yaml

  - node:
      pkg: demoforge_rollout
      exec: scripted_operator
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - {name: task, value: $(var task), type: str}
        - {name: robot, value: $(var robot), type: str}
        - {name: profile, value: $(var profile), type: str}
        - {name: config, value: $(var leader), type: str}
        - {name: port, value: $(var port), type: str}
        - {name: takes, value: $(var takes), type: int}
        - {name: seed, value: $(var seed), type: int}
        - {name: use_sim_time, value: $(var use_sim_time), type: bool}
