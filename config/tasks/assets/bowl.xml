<mujoco model="bowl">
  <!-- 164 mm across and 45 mm high. Its origin is the middle of its underside. -->
  <asset>
    <mesh name="base" builtin="cone" params="20 1" scale="0.052 0.052 0.003"/>
    <mesh name="stave" vertex="0.048 0.00760 0.002  0.048 -0.00760 0.002  0.053 0.00839 0.002  0.053 -0.00839 0.002
      0.077 0.01220 0.045  0.077 -0.01220 0.045  0.082 0.01299 0.045  0.082 -0.01299 0.045"/>
  </asset>
  <default>
    <geom condim="4" friction="0.8 0.005 0.0001"/>
  </default>
  <worldbody>
    <body name="bowl">
      <geom type="mesh" mesh="base" euler="0 0 9" pos="0 0 0.003" mass="0.1"/>
      <replicate count="20" euler="0 0 18">
        <geom type="mesh" mesh="stave" mass="0.01"/>
      </replicate>
    </body>
  </worldbody>
</mujoco>
