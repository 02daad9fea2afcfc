"""python view_times.py MODULE MODEL.mjb STATES.npy WxH,... CAMERA...

Prints the milliseconds that the `Renderer` of that module takes for all views, at each size. It
imports nothing else of demoforge, so that it can time the release as it does this version.
"""

import importlib
import sys
import time

import mujoco
import numpy as np


def milliseconds(draw, states):
    """Of CPU, for one state. A first pass over some of them fills whatever is cached."""
    for qpos in states[::4]:
        draw(qpos)
    began_s, drawn = time.process_time(), 0
    while time.process_time() - began_s < 0.5:
        for qpos in states:
            draw(qpos)
        drawn += len(states)
    return (time.process_time() - began_s) * 1000 / drawn


def fast_milliseconds(renderer, states, cameras):
    with renderer:

        def draw(qpos):
            renderer.pose(qpos)
            for camera in cameras:
                renderer.render(camera)

        return milliseconds(draw, states)


if __name__ == "__main__":
    module = importlib.import_module(sys.argv[1])
    model, states = mujoco.MjModel.from_binary_path(sys.argv[2]), np.load(sys.argv[3])
    for size in map(module.Size.parse, sys.argv[4].split(",")):
        print(fast_milliseconds(module.Renderer(model, size), states, sys.argv[5:]))
