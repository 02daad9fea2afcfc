<mujoco model="small_cabinet">
  <!-- Its drawer opens along +x, and its origin is on the table, under its middle. -->
  <default>
    <geom type="box" friction="0.8 0.005 0.0001" density="600" rgba="0.2 0.36 0.45 1"/>
    <default class="drawer">
      <geom rgba="0.93 0.91 0.85 1"/>
    </default>
    <default class="handle">
      <geom density="1200" rgba="0.15 0.3 0.9 1"/>
    </default>
  </default>
  <worldbody>
    <body name="cabinet">
      <geom name="top" size="0.046 0.051 0.002" pos="0 0 0.046"/>
      <geom name="left" size="0.046 0.003 0.022" pos="0 0.048 0.022"/>
      <geom name="right" size="0.046 0.003 0.022" pos="0 -0.048 0.022"/>
      <geom name="back" size="0.002 0.045 0.022" pos="-0.044 0 0.022"/>
      <!-- It is 80 mm square inside, with 22 mm walls. Its frame is in the middle of its floor. -->
      <body name="drawer" pos="0.004 0 0.008" childclass="drawer">
        <joint name="slide" type="slide" axis="1 0 0" range="0 0.08" damping="4" frictionloss="0.5"
          armature="0.05"/>
        <geom name="floor" size="0.04 0.04 0.003" pos="0 0 -0.003"/>
        <geom name="drawer_left" size="0.04 0.002 0.014" pos="0 0.042 0.008"/>
        <geom name="drawer_right" size="0.04 0.002 0.014" pos="0 -0.042 0.008"/>
        <geom name="drawer_back" size="0.002 0.044 0.014" pos="-0.042 0 0.008"/>
        <geom name="front" size="0.002 0.044 0.02" pos="0.042 0 0.014"/>
        <geom class="handle" name="handle" size="0.007 0.006 0.013" pos="0.068 0 0.017"/>
        <geom class="handle" name="post" type="capsule" size="0.003"
          fromto="0.044 0 0.017 0.062 0 0.017"/>
      </body>
    </body>
  </worldbody>
</mujoco>
