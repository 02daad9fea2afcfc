# Small images, no standing still at either end, and the joints' speeds besides.
# Every key is in docs/export.md.
size: 320x180
extra: [velocity]
trim_idle: true
