# Two RealSense cameras, each started with camera_namespace and camera_name set to its name here.
cam1:
  image: /cam1/cam1/color/image_raw
  depth: /cam1/cam1/depth/image_rect_raw
  fps: 30
cam2:
  image: /cam2/cam2/color/image_raw
  depth: /cam2/cam2/depth/image_rect_raw
  fps: 30
