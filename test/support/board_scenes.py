"""Stages a calibration: cameras that are off, the board, and poses that show it well."""

from dataclasses import dataclass

import mujoco
import numpy as np
import PIL.Image
from transforms3d.quaternions import mat2quat

from demoforge_core.geometry.distortion import Distortion
from demoforge_core.geometry.pose_arrays import angles_between, make_poses, rotation_matrices
from demoforge_core.geometry.poses import make_pose, moved, rotation_from_rpy
from demoforge_core.task.camera_calibration import CameraCalibration
from demoforge_core.task.cameras import Camera
from demoforge_data.video.h264 import Size
from demoforge_sim.calibration.board import Board
from demoforge_sim.rendering.lens import TO_OPENCV, Lens, Pinhole
from demoforge_sim.scene.textures import png_file

BOARD = Board(8, 6, 30.0)
BOARD_BODY = "printed-board"
_MARGIN_M = 0.01


@dataclass(frozen=True)
class Stop:
    """One pause of a calibration take."""

    joints: np.ndarray
    holder_T_board: np.ndarray
    in_gripper: bool = False
    """Whether the holder is the flange. If not, it is the world."""


def off_camera(camera, rng, size=(640, 480), metres=0.03, degrees=5.0):
    """Move and turn a task's camera by that much in random directions, and give it another lens."""
    shift, turn = (v / np.linalg.norm(v) for v in rng.normal(size=(2, 3)))
    if camera.arm:
        # Outward and forward, so that it ends up neither in the gripper nor behind its own mount.
        shift = np.copysign(shift, (camera.position[0] or shift[0], camera.position[1], 1))
        ahead = -camera.pose()[:3, 2]
        shift -= 2 * min(shift @ ahead, 0) * ahead
    pose = moved(camera.pose(), metres * shift, np.radians(degrees) * turn)
    width, height = size
    focal = 0.9 * height / 2 / np.tan(np.radians(camera.fovy_deg) / 2)
    cx, cy = np.divide(size, 2) + rng.uniform(-0.02, 0.02, 2) * width
    lens = {"fx": focal, "fy": focal * 1.002, "cx": cx, "cy": cy}
    distortion = (-0.12, 0.04, 0.001, -0.0005, 0.0)
    return Camera(
        arm=camera.arm,
        position=pose[:3, 3].tolist(),
        look_at=(pose[:3, 3] - pose[:3, 2]).tolist(),
        up=pose[:3, 1].tolist(),
        calibration=CameraCalibration(width=width, height=height, distortion=distortion, **lens),
    )


def pose_error(found, true):
    """Give how far one camera is from another, in millimetres and degrees."""
    mm = 1000 * np.linalg.norm(np.subtract(found.position, true.position))
    return float(mm), float(np.degrees(angles_between(found.pose(), true.pose())))


def lens_of(camera):
    lens = camera.calibration
    pinhole = Pinhole(Size(lens.width, lens.height), lens.fx, lens.fy, lens.cx, lens.cy)
    return Lens(pinhole, Distortion.of(lens.eight_coefficients(), lens.is_fisheye))


def add_board(spec, board=BOARD):
    """Add the printed board to an MjSpec, as a mocap body that touches nothing."""
    square_px = 96
    margin_px = round(_MARGIN_M * 1000 / board.square_mm * square_px)
    image = np.pad(board.image(square_px), margin_px, constant_values=255)
    paper = PIL.Image.fromarray((25 + 0.82 * image).astype(np.uint8))
    texture = spec.add_texture(name=BOARD_BODY, type=mujoco.mjtTexture.mjTEXTURE_2D)
    texture.file = str(png_file(paper))
    material = spec.add_material(name=BOARD_BODY, specular=0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = BOARD_BODY
    half = np.array(paper.size) / square_px * board.square_mm / 2000
    spec.worldbody.add_body(name=BOARD_BODY, mocap=True).add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX,
        size=(*half, 0.0005),
        pos=(0, 0, 0.0005),
        quat=(0, 1, 0, 0),
        material=BOARD_BODY,
        contype=0,
        conaffinity=0,
    )


def put_board(model, data, world_T_board):
    number = model.body(BOARD_BODY).mocapid[0]
    data.mocap_pos[number] = world_T_board[:3, 3]
    data.mocap_quat[number] = mat2quat(world_T_board[:3, :3])


def lying_at(x, y, yaw=np.pi / 2, height=0.003):
    """Give `world_T_board` for a board that lies face up."""
    return make_pose((x, y, height), rotation_from_rpy(np.pi, 0, yaw))


def table_stops(geometry, camera, world_T_board, rng, count=15, arm="arm"):
    """Choose poses in which a wrist camera sees a board that lies on the table."""
    joints, flanges = _random_poses(geometry, arm, rng)
    camera_T_board = np.linalg.inv(flanges @ camera.pose() @ TO_OPENCV) @ world_T_board
    chosen = _varied(geometry, arm, joints, flanges, _shows_well(camera, camera_T_board), count)
    return [Stop(each, world_T_board) for each in chosen]


def gripper_stops(geometry, camera, rng, count=15, arm="arm"):
    """Choose poses in which a fixed camera sees a board that the gripper holds by its long edge."""
    described = geometry.robot.arms[arm]
    joints, flanges = _random_poses(geometry, arm, rng)
    grasp = make_pose(described.tool) @ described.grasp_pose()
    choices = []
    for yaw in (0, np.pi):
        turn = rotation_from_rpy(np.pi / 2, 0, yaw)
        flange_T_board = grasp @ make_pose((0, 0, BOARD.size[1] / 2), turn)
        boards = flanges @ flange_T_board
        is_good = _shows_well(camera, np.linalg.inv(camera.pose() @ TO_OPENCV) @ boards)
        is_good &= _corners(boards)[..., 2].min(axis=1) > 0.05
        choices.append((is_good, flange_T_board))
    is_good, flange_T_board = max(choices, key=lambda choice: choice[0].sum())
    chosen = _varied(geometry, arm, joints, flanges, is_good, count)
    return [Stop(each, flange_T_board, in_gripper=True) for each in chosen]


def by_hand_stops(camera, joints, rng, count=10):
    """Hold the board up to a fixed camera, in all parts of its image, while the arm rests."""
    lens, tries = camera.calibration, 40 * count
    depth = lens.fx * BOARD.size[0] / lens.width / rng.uniform(0.45, 0.65, (tries, 1))
    pixels = rng.uniform(0.2, 0.8, (tries, 2)) * (lens.width, lens.height)
    rays = np.column_stack([(pixels - (lens.cx, lens.cy)) / lens.fx, np.ones(tries)])
    poses = make_poses(rays * depth, rotation_matrices(rng.uniform(-0.65, 0.65, (tries, 3))))
    boards = (camera.pose() @ TO_OPENCV @ poses)[_shows_well(camera, poses)]
    boards = boards[_corners(boards)[..., 2].min(axis=1) > 0.03]
    return [Stop(np.array(joints, float), board) for board in boards[:count]]


def _random_poses(geometry, arm, rng, count=40_000):
    described = geometry.robot.arms[arm]
    low, high = np.transpose(geometry.kinematics[arm].chain.limits)
    reach = np.append(0.7, np.full(len(low) - 1, 1.3))
    low, high = (
        np.maximum(low + 0.1, described.home - reach),
        np.minimum(high - 0.1, described.home + reach),
    )
    joints = rng.uniform(low, high, (count, len(low)))
    return joints, described.carrier_T_base() @ geometry.base_T_flange(arm, joints)


def _corners(poses):
    return BOARD.corners @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]


def _shows_well(camera, camera_T_board):
    """Whether the board faces the camera, is neither small nor large, and is mostly in view."""
    lens, middles = lens_of(camera), camera_T_board[:, :3, 3]
    distances = np.linalg.norm(middles, axis=1)
    facing = np.einsum("ij,ij->i", camera_T_board[:, :3, 2], middles) / distances
    share = lens.pinhole.fx * BOARD.size[0] / distances / lens.pinhole.size.width
    is_good = (facing > np.cos(0.8)) & (share > 0.3) & (share < 0.9)
    is_good &= middles[:, 2] > 0.75 * distances
    pixels = lens.project(_corners(camera_T_board[is_good]))
    is_good[is_good] = ((pixels > 0) & (pixels < lens.pinhole.size)).all(axis=2).mean(axis=1) > 0.75
    return is_good


def _varied(geometry, arm, joints, flanges, is_good, count):
    """Pick good poses that touch nothing, each as far as can be from those before."""
    model, rows = geometry.posed.model, np.flatnonzero(is_good)
    data, apart, chosen = mujoco.MjData(model), np.full(len(rows), np.inf), []
    while len(chosen) < count:
        assert apart.max(initial=0) > 0, f"only {len(chosen)} poses show the board"
        row = rows[apart.argmax()]
        geometry.posed.pose(arm, joints[row], 0.0)
        data.qpos = geometry.posed.qpos
        mujoco.mj_fwdPosition(model, data)
        if (data.contact.dist < -0.001).any():
            apart[apart.argmax()] = 0
            continue
        chosen.append(joints[row])
        shifts = np.linalg.norm(flanges[rows, :3, 3] - flanges[row, :3, 3], axis=1)
        apart = np.minimum(apart, angles_between(flanges[rows], flanges[row]) + shifts / 0.2)
    return chosen
