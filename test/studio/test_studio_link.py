"""The studio's link on a live simulation, with no browser and with every shipped watchdog."""

import json

import pytest
from websockets.sync.client import connect

from graph import PATIENCE_S
from studios import Rig

pytestmark = pytest.mark.slow


def test_silence_disengages_what_comes_late_only_stops_and_nothing_logs_an_error(tmp_path):
    def say(**message):
        link.send(json.dumps(message))

    def shown(key, fits):
        while key not in (news := json.loads(link.recv(PATIENCE_S))) or not fits(news[key]):
            pass
        return news[key]

    def engage():
        """Each claim is a heartbeat too."""
        rig.graph.retry(lambda: say(type="claim") or rig.graph.call("arm/engage").success, "engage")

    with Rig(tmp_path, video=False, preview_hz=0) as rig:
        rig.graph.until(lambda: rig.graph.health("studio") == "serving")
        rig.graph.until(lambda: rig.graph.health("recorder") == "ready")
        with connect(rig.url.replace("http", "ws") + "link", proxy=None, max_queue=None) as link:
            engage()
            shown("log", lambda log: "the robot was disengaged" in str(log))
            rig.becomes(engaged=False)
            say(type="act", action="start")
            say(type="act", action="toggle_engage")
            log = shown("log", lambda log: "disengage arm" in str(log))
            assert not any(line["text"].startswith(("start", "engage")) for line in log)
            assert rig.graph.health("recorder") == "ready"
        assert rig.launch.stop() == 0
    errors = [line for line in rig.launch.output.splitlines() if "ERROR" in line]
    assert not [line for line in errors if "studio" in line]
