<?xml version="1.0"?>
<package format="3">
  <name>demoforge_rollout</name>
  <version>0.1.0</version>
  <description>The scripted operator, and the whole loop in one process.</description>
  <maintainer email="maintainers@demoforge.invalid">The demoforge project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>demoforge_control</exec_depend>
  <exec_depend>demoforge_core</exec_depend>
  <exec_depend>demoforge_data</exec_depend>
  <exec_depend>demoforge_leader</exec_depend>
  <exec_depend>demoforge_robot</exec_depend>
  <exec_depend>demoforge_ros</exec_depend>
  <exec_depend>demoforge_sim</exec_depend>
  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-transforms3d</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
