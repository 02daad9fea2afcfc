"""All that a rig's machine sees of a browser elsewhere: two connections, and a heartbeat."""

import asyncio
import os
import sys

import viser
from websockets import connect


async def drain(connection):
    async for _ in connection:
        pass


async def beat(link):
    while True:
        await link.send('{"type": "claim"}')
        await asyncio.sleep(0.05)


async def watch(url):
    options = {"proxy": None, "max_size": None}
    async with (
        connect(url + "link", **options) as link,
        connect(url, subprotocols=[f"viser-v{viser.__version__}"], **options) as scene,
    ):
        await asyncio.gather(drain(link), drain(scene), beat(link))


# Its own work would be on another machine.
os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
asyncio.run(watch(sys.argv[1].replace("http", "ws")))
