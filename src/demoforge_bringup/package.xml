<?xml version="1.0"?>
<package format="3">
  <name>demoforge_bringup</name>
  <version>0.1.0</version>
  <description>The launch files and configs of demoforge.</description>
  <maintainer email="maintainers@demoforge.invalid">The demoforge project</maintainer>
  <license>Apache-2.0</license>


  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
