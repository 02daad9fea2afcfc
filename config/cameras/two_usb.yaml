# Two USB cameras. Copy this file and name each device by its path under /dev/v4l/by-id, since the
# numbers change when cameras are plugged in again.
front:
  device: /dev/video0
  size: 640x480
  fps: 30
wrist:
  device: /dev/video2
  size: 640x480
  fps: 30
