<!-- A simple hand of our own, with the joint names of Unitree's Dex3. The palm faces -x. -->
<mujoco model="three_finger">
  <default>
    <joint axis="0 -1 0" armature="0.002" damping="0.02"/>
    <geom type="capsule" size="0.011" mass="0.03" contype="2" conaffinity="1" priority="1" condim="4"
      friction="1 0.02 0.0001" solref="0.005 1" rgba="0.85 0.85 0.87 1"/>
    <position kp="2" kv="0.12" inheritrange="1" forcerange="-0.8 0.8"/>
    <default class="tip">
      <geom rgba="0.15 0.15 0.17 1"/>
    </default>
  </default>
  <worldbody>
    <body name="right_hand_palm_link">
      <geom class="tip" type="cylinder" pos="0 0 0.008" size="0.032 0.008" mass="0.1"/>
      <geom type="box" pos="0 0 0.05" size="0.016 0.04 0.036" mass="0.35"/>
      <body name="right_hand_thumb_0_link" pos="-0.02 0 0.025">
        <joint name="right_hand_thumb_0_joint" axis="1 0 0" range="-60 60"/>
        <geom fromto="0 0 0 -0.02 0 0"/>
        <body name="right_hand_thumb_1_link" pos="-0.02 0 0">
          <joint name="right_hand_thumb_1_joint" range="-60 40"/>
          <geom fromto="0 0 0 -0.046 0 0"/>
          <body name="right_hand_thumb_2_link" pos="-0.046 0 0">
            <joint name="right_hand_thumb_2_joint" range="-100 0"/>
            <geom class="tip" fromto="0 0 0 -0.042 0 0"/>
          </body>
        </body>
      </body>
      <body name="right_hand_index_0_link" pos="0 -0.028 0.09">
        <joint name="right_hand_index_0_joint" range="0 90"/>
        <geom fromto="0 0 0 0 0 0.046"/>
        <body name="right_hand_index_1_link" pos="0 0 0.046">
          <joint name="right_hand_index_1_joint" range="0 100"/>
          <geom class="tip" fromto="0 0 0 0 0 0.042"/>
        </body>
      </body>
      <body name="right_hand_middle_0_link" pos="0 0.028 0.09">
        <joint name="right_hand_middle_0_joint" range="0 90"/>
        <geom fromto="0 0 0 0 0 0.046"/>
        <body name="right_hand_middle_1_link" pos="0 0 0.046">
          <joint name="right_hand_middle_1_joint" range="0 100"/>
          <geom class="tip" fromto="0 0 0 0 0 0.042"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="thumb_0" joint="right_hand_thumb_0_joint"/>
    <position name="thumb_1" joint="right_hand_thumb_1_joint"/>
    <position name="thumb_2" joint="right_hand_thumb_2_joint"/>
    <position name="index_0" joint="right_hand_index_0_joint"/>
    <position name="index_1" joint="right_hand_index_1_joint"/>
    <position name="middle_0" joint="right_hand_middle_0_joint"/>
    <position name="middle_1" joint="right_hand_middle_1_joint"/>
  </actuator>
</mujoco>
