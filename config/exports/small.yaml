# Small images, no standing still at either end, and the joints' speeds besides.
# Every key is in docs/export.md.
action: joints
rate_hz: 30
size: 320x180
extra: [velocity]
trim_idle: true
