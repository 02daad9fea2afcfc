<mujoco model="coffee_machine">
  <!-- It faces +x, and its origin is on the table, under the middle of the pod's holder. -->
  <compiler angle="radian"/>
  <default>
    <geom type="box" friction="0.4 0.005 0.0001" rgba="0.13 0.13 0.15 1"/>
    <default class="trim">
      <geom contype="0" conaffinity="0" mass="0" rgba="0.72 0.74 0.77 1"/>
    </default>
  </default>
  <worldbody>
    <body name="machine">
      <geom name="foot" size="0.085 0.06 0.006" pos="-0.025 0 0.006" mass="0.6"/>
      <geom name="boiler" size="0.035 0.06 0.057" pos="-0.075 0 0.069" mass="1.8"
        rgba="0.75 0.1 0.1 1"/>
      <geom name="head" size="0.04 0.06 0.011" pos="0 0 0.087" mass="0.3" rgba="0.75 0.1 0.1 1"/>
      <geom class="trim" name="drip_tray" size="0.04 0.048 0.001" pos="0.012 0 0.013"/>
      <geom class="trim" name="spout" type="cylinder" size="0.008 0.007" pos="0 0 0.069"/>
      <geom class="trim" name="button" type="cylinder" size="0.006 0.001" pos="0.04 0.035 0.087"
        zaxis="1 0 0"/>
      <geom class="trim" name="pin" type="cylinder" size="0.005 0.061" pos="-0.055 0 0.149"
        zaxis="0 1 0"/>
      <geom class="trim" name="bracket" size="0.005 0.05 0.011" pos="-0.055 0 0.137"
        rgba="0.13 0.13 0.15 1"/>
      <!-- A well 43.6 mm across and 28 mm deep, whose floor is the top of the head. -->
      <body name="holder" pos="0 0 0.098">
        <replicate count="24" euler="0 0 0.2617993878">
          <geom size="0.004 0.00393 0.014" pos="0.0258 0 0.014" mass="0.002"
            rgba="0.72 0.74 0.77 1"/>
        </replicate>
      </body>
      <!-- 0 is shut. Its friction exceeds its weight, so it has to be pushed all the way. -->
      <body name="lid" pos="-0.055 0 0.149">
        <joint name="hinge" axis="0 -1 0" range="0 1.85" damping="0.01" frictionloss="0.05"
          armature="0.0005" solreffriction="0.005 1" solimpfriction="0.99 0.999 0.001"/>
        <geom name="lid" size="0.0475 0.06 0.004" pos="0.0475 0 0" mass="0.06"/>
        <geom name="lip" size="0.003 0.06 0.008" pos="0.092 0 -0.012" mass="0.01"/>
        <geom class="trim" name="badge" type="cylinder" size="0.018 0.0045" pos="0.055 0 0"/>
      </body>
    </body>
  </worldbody>
</mujoco>
