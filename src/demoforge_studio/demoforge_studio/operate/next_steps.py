"""What the operator should do after an arm has stopped following by itself."""

from demoforge_core.streams.refusal import RefusalCode as Code

_STEPS = {
    (Code.DEADMAN_RELEASED,): "Hold the deadman",
    (Code.SECOND_PUBLISHER,): "End the other rig, or whatever else publishes there",
    (Code.RECONFIGURED,): "Check the new profile",
    (Code.LEADER_STALE, Code.FILTER_NOT_RUNNING): "Check the leader's cable and power",
    (Code.INPUT_STALE, Code.TRACKING_LOST): "Bring the input device or its browser tab back",
    (Code.BAD_INPUT,): "Check the device that sent it",
    (Code.LEADER_FAR, Code.HAND_FAR): "Bring the leader or the hand back to the arm's pose",
    (Code.LEADER_MOVING, Code.INPUT_NOT_AT_REST): "Hold the leader still and let go of the sticks",
    (
        Code.BAD_ACTION,
        Code.CAMERA_STALE,
        Code.LATE_INFERENCE,
        Code.NO_POLICY,
        Code.OBJECTS_STALE,
        Code.POLICY_FAILED,
        Code.POLICY_STALE,
    ): "Check the policy's runner, or get ready to take over",
    (
        Code.FOLLOWER_STALE,
        Code.FOLLOWER_FROZEN,
        Code.MISSING_JOINT,
        Code.NOT_LISTENING,
        Code.NOT_READY,
    ): "Check that the arm's driver or the simulator is running",
    (Code.PROGRAM_NOT_RUNNING,): "Start the program on the robot's pendant",
    (Code.PROTECTIVE_STOP, Code.SAFETY_STOP): "Clear the stop on the robot's pendant",
    (Code.SERVO_FAULT,): "Let the servo cool, free it or check its cable",
    (Code.OTHER_ARM,): "See to the other arm",
    (Code.FOLLOWER_MOVED,): "Check that nothing else is moving the arm",
    (Code.FOLLOWING_ERROR,): "Clear whatever blocks the arm",
    (Code.KEEPOUT,): "Plan a way round the keep-out shape",
    (
        Code.EXCURSION,
        Code.JOINT_LIMIT,
        Code.NO_IK,
        Code.OUT_OF_REACH,
        Code.SINGULAR_ANCHOR,
        Code.STEP_CAP,
    ): "Plan a slower move, nearer the middle of the arm's reach",
}
_BY_CODE = {code: step for codes, step in _STEPS.items() for code in codes}


def next_step(cause: Code, engage: str) -> str:
    """Word the way back from a drop-out. `engage` says how to engage, such as "press Space"."""
    return f"{_BY_CODE.get(cause, 'Mend that')}, then {engage}."
