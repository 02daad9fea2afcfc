<?xml version="1.0"?>
<package format="3">
  <name>demoforge_control</name>
  <version>0.1.0</version>
  <description>Controllers that turn a leader's motion into joint commands.</description>
  <maintainer email="maintainers@demoforge.invalid">The demoforge project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>demoforge_core</exec_depend>
  <exec_depend>demoforge_robot</exec_depend>
  <exec_depend>demoforge_ros</exec_depend>
  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-transforms3d</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>ur_dashboard_msgs</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
