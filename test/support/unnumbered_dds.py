"""The recorder, as if its DDS gave no sequence numbers, like Cyclone DDS."""

from demoforge_record.nodes.recorder import main
from demoforge_ros.node.polled import Polled

take = Polled.take


def take_unnumbered(self):
    messages = take(self)
    if messages:
        self.is_numbered = False
    return messages


if __name__ == "__main__":
    Polled.take = take_unnumbered
    main()
