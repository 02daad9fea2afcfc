<mujoco model="cabinet">
  <!-- Its drawer opens along +x, and its origin is on the table, under its middle. -->
  <default>
    <geom type="box" friction="0.8 0.005 0.0001" density="600" rgba="0.2 0.36 0.45 1"/>
    <default class="drawer">
      <geom rgba="0.93 0.91 0.85 1"/>
    </default>
    <default class="handle">
      <geom density="2700" rgba="0.85 0.62 0.15 1"/>
    </default>
  </default>
  <worldbody>
    <body name="cabinet">
      <geom name="top" size="0.09 0.1 0.005" pos="0 0 0.107"/>
      <geom name="left" size="0.09 0.006 0.051" pos="0 0.094 0.051"/>
      <geom name="right" size="0.09 0.006 0.051" pos="0 -0.094 0.051"/>
      <geom name="back" size="0.005 0.088 0.051" pos="-0.085 0 0.051"/>
      <!-- It is 150 mm square inside, with 56 mm walls. Its frame is in the middle of its floor. -->
      <body name="drawer" pos="0.007 0 0.016" childclass="drawer">
        <joint name="slide" type="slide" axis="1 0 0" range="0 0.15" damping="8" frictionloss="1.5"/>
        <geom name="floor" size="0.075 0.075 0.005" pos="0 0 -0.005"/>
        <geom name="drawer_left" size="0.075 0.004 0.033" pos="0 0.079 0.023"/>
        <geom name="drawer_right" size="0.075 0.004 0.033" pos="0 -0.079 0.023"/>
        <geom name="drawer_back" size="0.004 0.083 0.033" pos="-0.079 0 0.023"/>
        <geom name="front" size="0.005 0.086 0.047" pos="0.08 0 0.037"/>
        <geom class="handle" name="handle" size="0.008 0.008 0.03" pos="0.127 0 0.04"/>
        <geom class="handle" name="upper_post" type="capsule" size="0.005"
          fromto="0.085 0 0.062 0.122 0 0.062"/>
        <geom class="handle" name="lower_post" type="capsule" size="0.005"
          fromto="0.085 0 0.018 0.122 0 0.018"/>
      </body>
    </body>
  </worldbody>
</mujoco>
