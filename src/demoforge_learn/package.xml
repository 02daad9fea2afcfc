<?xml version="1.0"?>
<package format="3">
  <name>demoforge_learn</name>
  <version>0.1.0</version>
  <description>Gymnasium environments, a baseline policy, and evaluation.</description>
  <maintainer email="maintainers@demoforge.invalid">The demoforge project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>demoforge_core</exec_depend>
  <exec_depend>demoforge_data</exec_depend>
  <exec_depend>demoforge_formats</exec_depend>
  <exec_depend>demoforge_record</exec_depend>
  <exec_depend>demoforge_robot</exec_depend>
  <exec_depend>demoforge_rollout</exec_depend>
  <exec_depend>demoforge_ros</exec_depend>
  <exec_depend>demoforge_sim</exec_depend>
  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
