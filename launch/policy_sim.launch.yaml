# teleop_sim, with a policy that the operator can hand the arm to.
launch:
  - arg:
      name: preview_hz
      default: "30.0"
      description: The rate of the cameras' JPEG previews, which are what a policy sees.

  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/teleop_sim.launch.yaml
  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/parts/policy.launch.yaml
