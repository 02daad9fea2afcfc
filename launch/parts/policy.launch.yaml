# The policy's runner, for a session that is already included.
launch:
  - arg:
      name: policy
      default: ""
      description: A folder from demoforge train or lerobot-train, or module:callable.
  - arg:
      name: like
      default: ""
      description: The export that the policy learnt from. A LeRobot policy needs it once that has moved.
  - arg:
      name: python
      default: ""
      description: The Python that has LeRobot, if not this one.
  - arg:
      name: max_latency_s
      default: "0.5"
      description: An answer that takes longer holds the arm.
  - arg:
      name: max_age_s
      default: "0.5"
      description: So does a camera or a stream that has been silent for longer.

  - node:
      pkg: demoforge_learn
      exec: policy_runner
      namespace: $(var namespace)
      output: screen
      on_exit: shutdown
      param:
        - {name: policy, value: $(var policy), type: str}
        - {name: task, value: $(var task), type: str}
        - {name: robot, value: $(var robot), type: str}
        - {name: profile, value: $(var profile), type: str}
        - {name: instruction, value: $(var instruction), type: str}
        - {name: real, value: $(var real), type: bool}
        - {name: cameras, value: $(var cameras), type: str}
        - {name: like, value: $(var like), type: str}
        - {name: python, value: $(var python), type: str}
        - {name: max_latency_s, value: $(var max_latency_s), type: float}
        - {name: max_age_s, value: $(var max_age_s), type: float}
        - {name: use_sim_time, value: $(var use_sim_time), type: bool}
