<mujoco model="five_joints">
  <!-- A small arm with a pan, three pitches and a roll. One jaw is fixed, at the hand's -x. -->
  <compiler angle="radian"/>
  <default>
    <joint axis="0 1 0" range="-2 2" damping="0.5" armature="0.02"/>
    <geom type="capsule" size="0.012" mass="0.08"/>
    <position kp="400" kv="3" forcerange="-3 3" inheritrange="1"/>
    <default class="jaw">
      <geom type="box" mass="0.01" condim="4" solref="0.01 1" priority="1"/>
    </default>
  </default>
  <worldbody>
    <body name="turret" pos="0 0 0.04">
      <joint name="pan" axis="0 0 1"/>
      <geom fromto="0 0 0 0 0 0.05"/>
      <body name="upper_arm" pos="0 0 0.08">
        <joint name="shoulder"/>
        <geom fromto="0 0 0.02 0 0 0.13"/>
        <body name="forearm" pos="0 0 0.15">
          <joint name="elbow"/>
          <geom fromto="0.02 0 0 0.13 0 0"/>
          <body name="wrist" pos="0.15 0 0">
            <joint name="pitch"/>
            <geom fromto="0.015 0 0 0.025 0 0"/>
            <body name="hand" pos="0.045 0 0" euler="0 1.5707963 0">
              <joint name="roll" axis="0 0 1" range="-2 2"/>
              <geom type="box" size="0.025 0.012 0.005"/>
              <geom class="jaw" size="0.002 0.007 0.035" pos="-0.022 0 0.04"/>
              <body name="jaw" pos="0.008 0 0.008">
                <joint name="jaw" range="-0.4 1.3"/>
                <geom class="jaw" size="0.002 0.007 0.032" pos="0 0 0.035"/>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="pan" joint="pan"/>
    <position name="shoulder" joint="shoulder"/>
    <position name="elbow" joint="elbow"/>
    <position name="pitch" joint="pitch"/>
    <position name="roll" joint="roll"/>
    <position name="jaw" joint="jaw" kp="5" kv="0.1" forcerange="-1 1"/>
  </actuator>
</mujoco>
