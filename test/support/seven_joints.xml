<mujoco model="seven_joints">
  <compiler angle="radian"/>
  <default>
    <joint axis="0 0 1" range="-2.9 2.9" armature="0.1"/>
    <geom type="capsule" size="0.03" contype="0" conaffinity="0"/>
    <position kp="2000" kv="200" inheritrange="1"/>
  </default>
  <worldbody>
    <body name="link1">
      <joint name="j1"/>
      <geom fromto="0 0 0.03 0 0 0.3"/>
      <body name="link2" pos="0 0 0.3">
        <joint name="j2" axis="0 1 0"/>
        <geom fromto="0 0 0 0 0 0.2"/>
        <body name="link3" pos="0 0 0.2">
          <joint name="j3"/>
          <geom fromto="0 0 0 0 0 0.2"/>
          <body name="link4" pos="0 0 0.2">
            <joint name="j4" axis="0 1 0"/>
            <geom fromto="0 0 0 0 0 0.2"/>
            <body name="link5" pos="0 0 0.2">
              <joint name="j5"/>
              <geom fromto="0 0 0 0 0 0.2"/>
              <body name="link6" pos="0 0 0.2">
                <joint name="j6" axis="0 1 0"/>
                <geom fromto="0 0 0 0 0 0.05"/>
                <body name="link7" pos="0 0 0.05">
                  <joint name="j7"/>
                  <geom fromto="0 0 0 0 0 0.02"/>
                  <site name="flange" pos="0 0 0.05"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="j1"/>
    <position joint="j2"/>
    <position joint="j3"/>
    <position joint="j4"/>
    <position joint="j5"/>
    <position joint="j6"/>
    <position joint="j7"/>
  </actuator>
</mujoco>
