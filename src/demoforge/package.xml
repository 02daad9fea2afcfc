<?xml version="1.0"?>
<package format="3">
  <name>demoforge</name>
  <version>0.1.0</version>
  <description>The public Python names of demoforge.</description>
  <maintainer email="maintainers@demoforge.invalid">The demoforge project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>demoforge_bringup</exec_depend>
  <exec_depend>demoforge_core</exec_depend>
  <exec_depend>demoforge_data</exec_depend>
  <exec_depend>demoforge_learn</exec_depend>
  <exec_depend>demoforge_sim</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
