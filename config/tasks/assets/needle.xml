<mujoco model="needle">
  <!-- It points along +x from the middle of its handle. The shaft is 8 mm thick and 90 mm long. -->
  <default>
    <geom condim="4" friction="0.8 0.005 0.0001"/>
  </default>
  <worldbody>
    <body name="needle">
      <geom name="handle" type="box" size="0.02 0.013 0.016" mass="0.03" rgba="0.15 0.35 0.85 1"/>
      <!-- This frame is at the very point, with its z axis along the shaft. -->
      <body name="tip" pos="0.11 0 0" zaxis="1 0 0">
        <geom name="shaft" type="capsule" size="0.004" fromto="0 0 -0.094 0 0 -0.004" mass="0.005"
          rgba="0.85 0.87 0.9 1"/>
      </body>
    </body>
  </worldbody>
</mujoco>
