"""The rasteriser: it turns a MuJoCo model into tables, which its kernels draw without OpenGL."""
