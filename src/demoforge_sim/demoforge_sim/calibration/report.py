"""A calibrated camera, and its file."""

from dataclasses import dataclass

import yaml

from demoforge_core.geometry.distortion import COEFFICIENT_COUNTS
from demoforge_core.task.cameras import Camera

HEADING = "# Written by `demoforge camera calibrate`."


@dataclass(frozen=True)
class CalibratedCamera:
    camera: Camera
    """As a task has it, with its lens as `calibration`."""
    views: int
    pose_views: int
    """How many of the views placed it. The others told only of its lens."""
    reprojection_px: float
    """The root mean square of the corners' misses."""
    uncertainty_mm: float
    """Twice the expected error of its position. `uncertainty_deg` is that of its orientation."""
    uncertainty_deg: float
    warnings: list[str]

    def summary(self) -> str:
        mount = f"on the flange of {self.camera.arm!r}" if self.camera.arm else "fixed"
        return (
            f"{mount}, to within {self.uncertainty_mm:.1f} mm and {self.uncertainty_deg:.2f} "
            f"degrees. Corners miss by {self.reprojection_px:.2f} px in {self.views} views."
        )

    def file_text(self, name: str) -> str:
        """Write it as a ROS `camera_info` file that also has a task's keys for its pose."""
        lens = self.camera.calibration
        assert lens
        count = COEFFICIENT_COUNTS[lens.distortion_model]
        matrix = [[lens.fx, 0.0, lens.cx], [0.0, lens.fy, lens.cy], [0.0, 0.0, 1.0]]
        pose = self.camera.model_dump(mode="json", include={"arm", "position", "look_at", "up"})
        document = {key: value for key, value in pose.items() if value} | {
            "camera_name": name,
            "image_width": lens.width,
            "image_height": lens.height,
            "camera_matrix": _ros_matrix(matrix),
            "distortion_model": lens.distortion_model,
            "distortion_coefficients": _ros_matrix([list(lens.eight_coefficients()[:count])]),
            "rectification_matrix": _ros_matrix([[1, 0, 0], [0, 1, 0], [0, 0, 1]]),
            "projection_matrix": _ros_matrix([[*row, 0.0] for row in matrix]),
        }
        body = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, width=100)
        return f"{HEADING}\n# It is {self.summary()}\n{body}"


def _ros_matrix(rows: list[list[float]]) -> dict[str, object]:
    return {"rows": len(rows), "cols": len(rows[0]), "data": [x for row in rows for x in row]}
