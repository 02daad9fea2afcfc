"""What changes a scene's look, and never where its robot and objects are."""

from demoforge_sim.synthetic.randomisers.base import Randomiser
from demoforge_sim.synthetic.randomisers.camera import CameraJitter
from demoforge_sim.synthetic.randomisers.colours import Colours
from demoforge_sim.synthetic.randomisers.distractors import Distractors
from demoforge_sim.synthetic.randomisers.lights import Lights
from demoforge_sim.synthetic.randomisers.textures import Background, Textures

RANDOMISERS: dict[str, type[Randomiser]] = {
    "lights": Lights,
    "colours": Colours,
    "textures": Textures,
    "background": Background,
    "camera": CameraJitter,
    "distractors": Distractors,
}

__all__ = ["RANDOMISERS", "Randomiser"]
