"""What touches what in a generated take's transits, by the physics and not by the planner."""

import numpy as np

from demoforge_sim.scene.objects import body_name


def unintended_contacts(simulation, take):
    """Pairs of bodies, at any step of the physics. Only the held object may touch the gripper."""
    task, model, data, record = simulation.task, simulation.model, simulation.data, take.sim
    first = (record.state.qpos[0], record.state.qvel[0], record.state.ctrl[0])
    simulation.restore(*first, record.initial_integration, record.initial_servo)
    ((name, arm),), found = simulation.arms.items(), set()
    inputs = take.arms[name].servo_inputs
    subtasks, in_transit = (take.channels[key].values[:, 0] for key in ("subtask", "transit"))
    names = np.array([model.body(body).name for body in model.geom_bodyid])
    of_robot = np.char.startswith(names, f"{name}/")
    of_gripper = np.char.startswith(names, arm.description.gripper.prefix(name))
    for row, ticks in enumerate(inputs.duration_ticks.astype(int)):
        arm.aim(inputs.position[row], inputs.gripper[row], ticks)
        if not in_transit[row]:
            simulation.step(ticks)
            continue
        held = names == body_name(
            task.subtasks[name][int(subtasks[row])].algo_params.attached_object
        )
        for _ in range(ticks):
            simulation.step()
            geoms = data.contact.geom
            wrong = (of_robot | held)[geoms].any(axis=1) & ~(of_gripper | held)[geoms].all(axis=1)
            found.update(map(frozenset, names[geoms[wrong]].tolist()))
    assert np.array_equal(data.qpos, record.state.qpos[-1])
    return found
