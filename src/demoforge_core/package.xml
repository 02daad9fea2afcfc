<?xml version="1.0"?>
<package format="3">
  <name>demoforge_core</name>
  <version>0.1.0</version>
  <description>Poses, errors, the config loader, robot and task descriptions and stream types.</description>
  <maintainer email="maintainers@demoforge.invalid">The demoforge project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-transforms3d</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
