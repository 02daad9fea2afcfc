# teleop_sim, with a policy that the operator can hand the arm to.
launch:
  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/teleop_sim.launch.yaml
  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/parts/policy.launch.yaml
