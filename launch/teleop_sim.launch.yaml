# Teleoperate the simulated robot with a GELLO, and record takes.
launch:
  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/parts/session.launch.yaml

  - arg:
      name: layout
      default: ""
      description: One of the task's layouts. Empty means its first.
  - arg:
      name: seed
      default: "-1"
      description: Seeds the layouts. -1 picks a seed at random.
  - arg:
      name: servo
      default: feed_forward
      description: The simulated servo. The reference one has no feed-forward, and lags.
      choice: [{value: feed_forward}, {value: reference}]
  - arg:
      name: viewer
      default: "false"
      description: Whether to open MuJoCo's window.
  - arg:
      name: preview_hz
      default: "5.0"
      description: The rate of the cameras' JPEG previews.

  - node:
      pkg: demoforge_sim
      exec: sim_bridge
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - {name: task, value: $(var task), type: str}
        - {name: robot, value: $(var robot), type: str}
        - {name: profile, value: $(var profile), type: str}
        - {name: layout, value: $(var layout), type: str}
        - {name: seed, value: $(var seed), type: int}
        - {name: servo, value: $(var servo), type: str}
        - {name: viewer, value: $(var viewer), type: bool}
        - {name: preview_hz, value: $(var preview_hz), type: float}
        - {name: use_sim_time, value: $(var use_sim_time), type: bool}
