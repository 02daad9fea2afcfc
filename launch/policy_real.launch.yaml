# teleop_real, with a policy that the operator can hand the arm to.
launch:
  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/teleop_real.launch.yaml
  - include:
      file: $(find-pkg-share demoforge_bringup)/launch/parts/policy.launch.yaml
