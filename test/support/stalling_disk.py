"""The recorder, on a disk that hangs for as long as a file named `stall` exists."""

import os
import time

from demoforge_record.nodes.recorder import main

sync = os.fsync


def stalling_sync(descriptor):
    while os.path.lexists("stall"):
        time.sleep(0.01)
    sync(descriptor)


if __name__ == "__main__":
    os.fsync = stalling_sync
    main()
