# Two RealSense cameras, each started with camera_namespace and camera_name set to its name here,
# and with align_depth.enable:=true, which registers depth to colour.
cam1:
  image: /cam1/cam1/color/image_raw
  depth: /cam1/cam1/aligned_depth_to_color/image_raw
  fps: 30
cam2:
  image: /cam2/cam2/color/image_raw
  depth: /cam2/cam2/aligned_depth_to_color/image_raw
  fps: 30
