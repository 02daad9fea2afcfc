<?xml version="1.0"?>
<package format="3">
  <name>demoforge_bringup</name>
  <version>0.1.0</version>
  <description>The launch files and configs of demoforge.</description>
  <maintainer email="maintainers@demoforge.invalid">The demoforge project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>demoforge_control</exec_depend>
  <exec_depend>demoforge_leader</exec_depend>
  <exec_depend>demoforge_learn</exec_depend>
  <exec_depend>demoforge_record</exec_depend>
  <exec_depend>demoforge_rollout</exec_depend>
  <exec_depend>demoforge_sim</exec_depend>
  <exec_depend>demoforge_studio</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>launch_yaml</exec_depend>
  <exec_depend>ros2launch</exec_depend>

  <test_depend>demoforge_core</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
