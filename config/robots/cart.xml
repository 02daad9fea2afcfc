<!-- A simple omnidirectional base of our own, with a lift. Its wheels are not modelled. -->
<mujoco model="cart">
  <worldbody>
    <body name="chassis">
      <joint name="x" type="slide" axis="1 0 0" range="-2.5 2.5"/>
      <joint name="y" type="slide" axis="0 1 0" range="-2.5 2.5"/>
      <joint name="lift" type="slide" axis="0 0 1" range="-0.05 0.55"/>
      <joint name="yaw" axis="0 0 1"/>
      <geom type="box" pos="0 0 0.06" size="0.16 0.45 0.045" mass="60" rgba="0.25 0.28 0.33 1"/>
      <site name="deck" pos="0 0 0.105"/>
    </body>
  </worldbody>
  <actuator>
    <position name="x" joint="x" kp="60000" kv="6000" forcerange="-400 400"/>
    <position name="y" joint="y" kp="60000" kv="6000" forcerange="-400 400"/>
    <position name="lift" joint="lift" kp="100000" kv="10000" forcerange="-800 800"/>
    <position name="yaw" joint="yaw" kp="15000" kv="1500" forcerange="-300 300"/>
  </actuator>
</mujoco>
