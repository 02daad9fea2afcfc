# The browser page. A session includes it, and `demoforge studio` starts it beside a running one.
launch:
  - arg:
      name: studio
      default: "false"
      description: Whether to serve the page that operates and watches the rig.
  - arg:
      name: studio_port
      default: "8080"
      description: Its port. 0 picks a free one.
  - arg:
      name: studio_host
      default: 127.0.0.1
      description: Its address. Any other than this machine's own needs HTTPS and a token.
  - arg:
      name: studio_silence_s
      default: "0.35"
      description: How long the browser that has control may be silent before the robot disengages.

  # A session has declared these already.
  - arg: {name: namespace, default: ""}
  - arg: {name: task, default: ""}
  - arg: {name: robot, default: ""}
  - arg: {name: profile, default: ""}
  - arg: {name: cameras, default: ""}
  - arg: {name: input, default: studio}
  - arg: {name: real, default: "false"}
  - arg: {name: keymap, default: keyboard}
  - arg: {name: use_sim_time, default: "false"}

  - node:
      if: $(or $(var studio) $(equals $(var input) studio))
      pkg: demoforge_studio
      exec: studio
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - {name: task, value: $(var task), type: str}
        - {name: robot, value: $(var robot), type: str}
        - {name: profile, value: $(var profile), type: str}
        - {name: cameras, value: $(var cameras), type: str}
        - {name: input, value: $(var input), type: str}
        - {name: real, value: $(var real), type: bool}
        - {name: keymap, value: $(var keymap), type: str}
        - {name: host, value: $(var studio_host), type: str}
        - {name: port, value: $(var studio_port), type: int}
        - {name: silence_s, value: $(var studio_silence_s), type: float}
        - {name: use_sim_time, value: $(var use_sim_time), type: bool}
