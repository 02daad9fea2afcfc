<?xml version="1.0"?>
<package format="3">
  <name>demoforge_record</name>
  <version>0.1.0</version>
  <description>Bags, and the takes that are made from them.</description>
  <maintainer email="maintainers@demoforge.invalid">The demoforge project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>demoforge_control</exec_depend>
  <exec_depend>demoforge_core</exec_depend>
  <exec_depend>demoforge_data</exec_depend>
  <exec_depend>demoforge_leader</exec_depend>
  <exec_depend>demoforge_ros</exec_depend>
  <exec_depend>demoforge_sim</exec_depend>
  <exec_depend>mcap-ros2-support</exec_depend>
  <exec_depend>python3-lz4</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosbag2_py</exec_depend>
  <exec_depend>rosbag2_storage_mcap</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
