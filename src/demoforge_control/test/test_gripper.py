import pytest


@pytest.mark.parametrize(
    ("mode", "triggers", "commands"),
    [
        ("continuous", [0.5, 0.51, 0.49, 0.53], [0.5, 0.5, 0.5, 0.53]),
        ("continuous", [0.99, 1.0, 0.01, 0.0, 7.0, -7.0], [0.99, 1, 0.01, 0, 1, 0]),
        ("latched", [0.69, 0.7, 0.31, 0.3, 0.5], [0, 1, 1, 0, 0]),
    ],
    ids=["within the deadband", "at the ends", "latched"],
)
def test_the_gripper_follows_the_trigger(bench_type, mode, triggers, commands):
    bench = bench_type.engaged(gripper_mode=mode)
    for bench.trigger, command in zip(triggers, commands, strict=True):
        bench.run(0.04)
        assert bench.command.gripper == command
