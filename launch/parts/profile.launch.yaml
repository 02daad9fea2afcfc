# With a profile: its inputs and its controllers, in place of the one GELLO and its controller.
#
# A dot stands before `$(var profile)` wherever it is compared, since an empty word cannot be.
launch:
  - arg:
      name: input
      default: keyboard
      description: What moves a profile's hands. With external, another node publishes them.
      choice:
        - {value: keyboard}
        - {value: gamepad}
        - {value: spacemouse}
        - {value: twist}
        - {value: studio}
        - {value: replay}
        - {value: external}
  - arg:
      name: joystick
      default: ""
      description: A file that maps axes and buttons, in place of the built-in one.
  - arg:
      name: device
      default: ""
      description: The gamepad's or SpaceMouse's file under /dev/input.
  - arg:
      name: recording
      default: ""
      description: What input:=replay plays. A bag, an Isaac Teleop MCAP or an Isaac Sim episode.
  - arg:
      name: episode
      default: "0"
      description: Which episode of such a file.
  - arg:
      name: start_s
      default: "0.0"
      description: Where in the recording to begin.
  - arg:
      name: loop
      default: "false"
      description: Whether to play it over and over.
  - arg:
      name: auto_record
      default: "false"
      description: With a profile, whether a take starts on engaging and is kept on disengaging.

  - node:
      if: $(not-equals .$(var profile) .)
      pkg: demoforge_control
      exec: teleop_controller
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - &task {name: task, value: $(var task), type: str}
        - &robot {name: robot, value: $(var robot), type: str}
        - &profile {name: profile, value: $(var profile), type: str}
        - {name: config, value: $(var controller), type: str}
        - {name: follower, value: $(var follower), type: str}
        - {name: with_leader, value: $(var with_leader), type: bool}
        - {name: deadman, value: $(not-equals .$(var deadman) .), type: bool}
        - &use_sim_time {name: use_sim_time, value: $(var use_sim_time), type: bool}

  - node:
      if: $(and $(var with_leader) $(not-equals .$(var profile) .))
      pkg: demoforge_leader
      exec: teleop_input
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - *task
        - *robot
        - *profile
        - {name: input, value: $(var input), type: str}
        - &joystick {name: joystick, value: $(var joystick), type: str}
        - {name: deadman, value: $(var deadman), type: str}
        - {name: leader, value: $(var leader), type: str}
        - {name: port, value: $(var port), type: str}
        - {name: real, value: $(var real), type: bool}
        - &auto_record {name: auto_record, value: $(var auto_record), type: bool}
        - *use_sim_time

  - node:
      if: >-
        $(and $(and $(var with_leader) $(not-equals .$(var profile) .))
        $(or $(equals $(var input) gamepad) $(equals $(var input) spacemouse)))
      pkg: demoforge_leader
      exec: joy_device
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - {name: kind, value: $(var input), type: str}
        - *joystick
        - {name: device, value: $(var device), type: str}
        - *use_sim_time

  - node:
      if: $(and $(var with_leader) $(equals $(var input) replay))
      pkg: demoforge_record
      exec: input_player
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - *task
        - *robot
        - *profile
        - {name: recording, value: $(var recording), type: str}
        - {name: episode, value: $(var episode), type: int}
        - {name: start_s, value: $(var start_s), type: float}
        - {name: loop, value: $(var loop), type: bool}
        - *auto_record
        - *use_sim_time
