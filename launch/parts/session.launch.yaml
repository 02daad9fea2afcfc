# All of a session but its follower: the leader, the controller, the keys and recording.
#
# Any node's exit ends the launch. Without one of them, the operator would go on demonstrating
# into nothing; and stopping is safe, since the recorder keeps an open take.
launch:
  - arg:
      name: namespace
      default: ""
      description: Begins the name of each topic, service and frame, so that rigs can run side by side.
  - arg:
      name: task
      default: ""
      description: A built-in task's name, or a task file. Empty means the profile's, or carrot_in_pot.
  - arg:
      name: robot
      default: ""
      description: A built-in robot's name, or a robot file. Empty means the profile's or the task's.
  - arg:
      name: profile
      default: ""
      description: A built-in profile's name, or a profile file. Empty means one GELLO.
  - arg:
      name: leader
      default: ""
      description: The GELLO's calibration, or two with a comma. A real arm needs a file of your own.
  - arg:
      name: port
      default: ""
      description: The GELLO's serial port, or two with a comma. Empty leaves the choice to the leader.
  - arg:
      name: with_leader
      default: "true"
      description: Whether there is a leader. A policy can run without one.
  - arg:
      name: deadman
      default: ""
      description: What to hold for any arm to move. gamepad, spacemouse, or a pedal's event file.
  - arg:
      name: controller
      default: ""
      description: A built-in controller's name, or a file. Empty means the profile's, or eef_delta.
  - arg:
      name: real
      default: "false"
      description: Whether the follower is outside demoforge. teleop_real sets it.
  - arg:
      name: follower
      default: ""
      description: A real arm's driver. teleop_real sets it.
  - arg:
      name: follower_port
      default: ""
      description: With teleop_real, an SO-101 follower's serial port, or two with a comma.
  - arg:
      name: cameras
      default: ""
      description: A file that names real cameras, each by its USB device or its topics.
  - arg:
      name: out
      default: ""
      description: The dataset's folder. Empty means a new one under ./datasets.
  - arg:
      name: writer
      default: mcap
      description: The library that writes the bags.
      choice: [{value: mcap}, {value: rosbag2}]
  - arg:
      name: video
      default: "true"
      description: Whether to make each take's videos.
  - arg:
      name: video_size
      default: 1280x720
      description: The rendered videos' width and height in pixels.
  - arg:
      name: operator
      default: ""
      description: Who is demonstrating. Stored with each take.
  - arg:
      name: instruction
      default: ""
      description: Stored with each take. Empty means the task's own.
  - arg:
      name: notes
      default: ""
      description: Any text. Stored with each take.
  - arg:
      name: keys
      default: "true"
      description: Whether to read single keys from this terminal.
  - arg:
      name: keymap
      default: keyboard
      description: A built-in keymap's name, or a keymap file.
  - arg:
      name: use_sim_time
      default: "false"
      description: Given to every node.

  # Each of our nodes from here on waits until the guard has found no other rig in its way.
  - set_env: {name: DEMOFORGE_LAUNCH, value: $(anon rig$(var namespace))}

  # Each parameter names its type. Otherwise `notes:=007` would arrive as a number.
  - node:
      pkg: demoforge_control
      exec: rig_guard
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - &task {name: task, value: $(var task), type: str}
        - &robot {name: robot, value: $(var robot), type: str}
        - &profile {name: profile, value: $(var profile), type: str}
        - &follower {name: follower, value: $(var follower), type: str}
        - {name: follower_port, value: $(var follower_port), type: str}
        - &use_sim_time {name: use_sim_time, value: $(var use_sim_time), type: bool}

  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/parts/profile.launch.yaml
  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/parts/studio.launch.yaml

  - node:
      if: $(and $(var with_leader) $(equals .$(var profile) .))
      pkg: demoforge_leader
      exec: gello_leader
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - *task
        - *robot
        - *profile
        - {name: config, value: $(var leader), type: str}
        - {name: port, value: $(var port), type: str}
        - &real {name: real, value: $(var real), type: bool}
        - *use_sim_time

  - node:
      if: $(not-equals .$(var deadman) .)
      pkg: demoforge_leader
      exec: deadman_switch
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - *task
        - *robot
        - *profile
        - {name: deadman, value: $(var deadman), type: str}
        - {name: input, value: $(var input), type: str}
        - &with_leader {name: with_leader, value: $(var with_leader), type: bool}
        - {name: joystick, value: $(var joystick), type: str}
        - {name: device, value: $(var device), type: str}
        - *use_sim_time

  # The controller stands twice, since `deadman: false` would overrule a file that requires one.
  - node:
      if: $(and $(equals .$(var profile) .) $(equals .$(var deadman) .))
      pkg: demoforge_control
      exec: eef_delta_controller
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - *task
        - *robot
        - *profile
        - &controller {name: config, value: $(var controller), type: str}
        - *follower
        - *with_leader
        - *use_sim_time

  - node:
      if: $(and $(equals .$(var profile) .) $(not-equals .$(var deadman) .))
      pkg: demoforge_control
      exec: eef_delta_controller
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - *task
        - *robot
        - *profile
        - *controller
        - *follower
        - *with_leader
        - {name: deadman, value: $(not-equals .$(var deadman) .), type: bool}
        - *use_sim_time

  - node:
      if: $(not-equals .$(var cameras) .)
      pkg: demoforge_record
      exec: usb_cameras
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - {name: cameras, value: $(var cameras), type: str}
        - *use_sim_time

  - node:
      pkg: demoforge_record
      exec: recorder
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      # Time to close an open bag on a slow disk.
      sigterm_timeout: 60.0
      sigkill_timeout: 60.0
      param:
        - *task
        - *robot
        - *profile
        - {name: cameras, value: $(var cameras), type: str}
        - {name: writer, value: $(var writer), type: str}
        - {name: operator, value: $(var operator), type: str}
        - {name: instruction, value: $(var instruction), type: str}
        - {name: notes, value: $(var notes), type: str}
        - *use_sim_time

  - node:
      pkg: demoforge_record
      exec: metadata_writer
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      # It renders its last takes after SIGINT, however long that is. A second Ctrl-C hurries it.
      sigterm_timeout: 86400.0
      sigkill_timeout: 86400.0
      param:
        - *task
        - *robot
        - *profile
        - *real
        - {name: out, value: $(var out), type: str}
        - {name: video, value: $(var video), type: bool}
        - {name: video_size, value: $(var video_size), type: str}
        - *use_sim_time

  - node:
      if: $(var keys)
      pkg: demoforge_leader
      exec: teleop_keys
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - *task
        - *robot
        - *profile
        - *real
        - {name: keymap, value: $(var keymap), type: str}
        - *use_sim_time
