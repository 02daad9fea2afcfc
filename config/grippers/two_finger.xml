<!-- A simple gripper of our own. Its pads stay parallel, and open to 98 mm along x. -->
<mujoco model="two_finger">
  <default>
    <joint axis="0 -1 0" armature="0.005" damping="0.05"/>
    <geom rgba="0.85 0.85 0.87 1" contype="2" conaffinity="1"/>
    <equality solref="0.005 1" solimp="0.95 0.99 0.001"/>
    <default class="drawn">
      <geom contype="0" conaffinity="0" mass="0.03"/>
    </default>
    <default class="pad">
      <geom type="box" pos="-0.006 0 0.024" size="0.005 0.012 0.026" mass="0.03" priority="1"
        friction="1 0.02 0.0001" condim="4" solref="0.005 1" rgba="0.15 0.15 0.17 1"/>
    </default>
  </default>
  <worldbody>
    <body name="palm">
      <geom type="cylinder" pos="0 0 0.015" size="0.036 0.015" mass="0.2" rgba="0.15 0.15 0.17 1"/>
      <geom type="box" pos="0 0 0.05" size="0.042 0.022 0.02" mass="0.4"/>
      <body name="first_knuckle" pos="0.03 0 0.06" euler="0 0 0">
        <joint name="drive_joint" range="0 48"/>
        <geom class="drawn" type="capsule" fromto="0 0 0 0.03 0 0.052" size="0.008"/>
        <body name="first_finger" pos="0.03 0 0.052">
          <joint name="first_finger_joint"/>
          <geom class="pad"/>
        </body>
      </body>
      <body name="second_knuckle" pos="-0.03 0 0.06" euler="0 0 180">
        <joint name="driven_joint" range="0 48"/>
        <geom class="drawn" type="capsule" fromto="0 0 0 0.03 0 0.052" size="0.008"/>
        <body name="second_finger" pos="0.03 0 0.052">
          <joint name="second_finger_joint"/>
          <geom class="pad"/>
        </body>
      </body>
    </body>
  </worldbody>
  <equality>
    <joint joint1="driven_joint" joint2="drive_joint"/>
    <joint joint1="first_finger_joint" joint2="drive_joint" polycoef="0 -1 0 0 0"/>
    <joint joint1="second_finger_joint" joint2="driven_joint" polycoef="0 -1 0 0 0"/>
  </equality>
  <actuator>
    <position name="drive" joint="drive_joint" kp="10" kv="0.6" inheritrange="1" forcerange="-2 2"/>
  </actuator>
</mujoco>
