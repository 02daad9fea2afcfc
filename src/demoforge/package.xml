<?xml version="1.0"?>
<package format="3">
  <name>demoforge</name>
  <version>0.1.0</version>
  <description>The Python API of demoforge, and its command.</description>
  <maintainer email="maintainers@demoforge.invalid">The demoforge project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>demoforge_bringup</exec_depend>
  <exec_depend>demoforge_core</exec_depend>
  <exec_depend>demoforge_data</exec_depend>
  <exec_depend>demoforge_formats</exec_depend>
  <exec_depend>demoforge_generate</exec_depend>
  <exec_depend>demoforge_leader</exec_depend>
  <exec_depend>demoforge_learn</exec_depend>
  <exec_depend>demoforge_record</exec_depend>
  <exec_depend>demoforge_robot</exec_depend>
  <exec_depend>demoforge_rollout</exec_depend>
  <exec_depend>demoforge_ros</exec_depend>
  <exec_depend>demoforge_sim</exec_depend>
  <exec_depend>demoforge_studio</exec_depend>
  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-typer</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
