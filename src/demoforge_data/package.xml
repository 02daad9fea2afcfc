<?xml version="1.0"?>
<package format="3">
  <name>demoforge_data</name>
  <version>0.1.0</version>
  <description>Takes, datasets and their checks.</description>
  <maintainer email="maintainers@demoforge.invalid">The demoforge project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>demoforge_core</exec_depend>
  <exec_depend>demoforge_robot</exec_depend>
  <exec_depend>python3-h5py</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
