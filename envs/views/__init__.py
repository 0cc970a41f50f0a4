"""Pictures of a world: a 3D chase view, a view from above, pybullet's window, and animations of them."""

from roadbed.envs.views.animation import write_animation
from roadbed.envs.views.cameras import CAMERAS, Camera
from roadbed.envs.views.inferred_road import infer_road
from roadbed.envs.views.pictures import Above, Chase
from roadbed.envs.views.snapshot import BEAM, CRASHED, DETECTED, MISSED, PLAIN, Snapshot, mounted_beams
from roadbed.envs.views.window import Window, has_display

__all__ = [
    "BEAM",
    "CAMERAS",
    "CRASHED",
    "DETECTED",
    "MISSED",
    "PLAIN",
    "Above",
    "Camera",
    "Chase",
    "Snapshot",
    "Window",
    "has_display",
    "infer_road",
    "mounted_beams",
    "write_animation",
]
