"""The process behind `Window`. It reads a road and then snapshots from its parent, and shows them in pybullet."""

import math
import os
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from roadbed.envs.compiled import Array
from roadbed.envs.views import landscape
from roadbed.envs.views.beams import drawable, line_ends, spokes, tint
from roadbed.envs.views.cameras import level_axes
from roadbed.envs.views.marks import badge, halo
from roadbed.envs.views.meshes import COLOUR, GLOW, NORMAL, OPACITY, PAINTED, Mesh, faces, moved
from roadbed.envs.views.raster import SUN
from roadbed.envs.views.scenery import Scenery
from roadbed.envs.views.snapshot import BEAM, Snapshot
from roadbed.envs.views.staging import stage
from roadbed.envs.views.window import SHOWN
from roadbed.envs.world.client import pybullet
from roadbed.envs.world.roads import Road

REBUILD_M = 500.0  # the scene is built anew when the host is this far from its middle
MAX_PROPS = 600  # or when it holds this many, since pybullet frees shapes only at a reset
_LAYER_M = 0.025  # between layers on the ground, so that they do not flicker
_MAX_TRIANGLES = 2700  # in one shape; macOS takes 8,192 vertices
_ROWS = [[0.0] * 3 for _ in range(6 * _MAX_TRIANGLES)]
_AWAY = ((0, 0, -5000), (0, 0, 0, 1))


class Theatre:
    """The scene in the window. Its props are pybullet bodies with no physics, which wait out of sight when unused."""

    def __init__(self, road: Road | None, size: tuple[int, int]) -> None:
        sky = "--background_color_red=0.66 --background_color_green=0.80 --background_color_blue=0.94"
        pybullet.connect(pybullet.GUI, options=f"--width={size[0]} --height={size[1]} {sky}")
        self._road, self._scenery = road, Scenery(road)
        self._origin = np.full(3, np.inf)
        self._props: dict[Hashable, list[int]] = defaultdict(list)
        self._placed: dict[int, tuple[Array, Array]] = {}
        self._used: dict[Hashable, int] = defaultdict(int)
        self._lines: list[int] = []
        self._caption, self._heading = -1, 0.0
        for flag in (pybullet.COV_ENABLE_GUI, pybullet.COV_ENABLE_MOUSE_PICKING, pybullet.COV_ENABLE_SHADOWS):
            pybullet.configureDebugVisualizer(flag, 0)
        pybullet.configureDebugVisualizer(lightPosition=[1000 * part for part in SUN])
        pybullet.resetDebugVisualizerCamera(11, -98, -20, (0, 0, 0))

    def show(self, snapshot: Snapshot) -> None:
        host = snapshot.bodies[0]
        rebuild = math.dist(host["centre"], self._origin) > REBUILD_M or sum(map(len, self._props.values())) > MAX_PROPS
        if rebuild:
            pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_RENDERING, 0)
            self._build_scenery(host["centre"])
        before, self._placed = self._placed, {}
        self._used.clear()
        _, _, view, *_, yaw, pitch, distance, _ = pybullet.getDebugVisualizerCamera()
        facing = np.reshape(view, (4, 4))[:3, :3].T  # rows: right, up and towards the eye
        self._cast_bodies(snapshot, facing)
        lines, fans = drawable(np.zeros(0, BEAM) if snapshot.beams is None else snapshot.beams)
        self._cast_fans(fans)
        # Nothing moves until every prop exists; making one takes several of the window's frames.
        for prop in before.keys() - self._placed.keys() if not rebuild else ():
            pybullet.resetBasePositionAndOrientation(prop, *_AWAY)
        turns = Rotation.from_matrix([axes.T for _, axes in self._placed.values()]).as_quat()
        for (prop, (place, _)), turn in zip(self._placed.items(), turns, strict=True):
            pybullet.resetBasePositionAndOrientation(prop, place - self._origin, turn)
        heading = math.degrees(math.atan2(host["axes"][0, 1], host["axes"][0, 0]))
        target = np.array([*(host["centre"] - self._origin)[:2], 2.0])
        pybullet.resetDebugVisualizerCamera(distance, yaw + heading - self._heading, pitch, target)
        self._heading = heading
        self._draw_lines(lines, snapshot.bodies)
        if snapshot.caption or self._caption >= 0:
            corner = target + distance * (np.array([-1.2, 0.85, 0]) @ facing)
            text = snapshot.caption.replace("·", "|").encode("ascii", "replace").decode() or " "
            self._caption = pybullet.addUserDebugText(text, corner, (0, 0, 0), 1.4, replaceItemUniqueId=self._caption)
        if rebuild:
            pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_RENDERING, 1)

    def _build_scenery(self, centre: Array) -> None:
        pybullet.resetSimulation()
        pybullet.removeAllUserDebugItems()
        self._props.clear()
        self._lines, self._caption = [], -1
        tile = self._scenery.around(*centre[:2])
        self._origin = tile.origin
        layers = [landscape.ground(paved=self._road is None), *tile.flat]
        sunk = [moved(layer.triangles, (0, 0, (i + 1 - len(layers)) * _LAYER_M)) for i, layer in enumerate(layers)]
        for triangles in (_face_up(np.concatenate(sunk)), tile.upright.triangles):
            if len(triangles):
                pybullet.resetBasePositionAndOrientation(_prop(triangles), (0, 0, 0), (0, 0, 0, 1))

    def _cast(self, key: Hashable, make: Callable[[], Array], place: Array, axes: Array) -> None:
        """Give a place to the next free prop of a kind."""
        props = self._props[key]
        if self._used[key] == len(props):
            props.append(_prop(make()))
        self._placed[props[self._used[key]]] = place, axes
        self._used[key] += 1

    def _cast_bodies(self, snapshot: Snapshot, facing: Array) -> None:
        centres = snapshot.bodies["centre"]
        near = np.linalg.norm(centres - centres[0], axis=1) < landscape.VISIBILITY_M / 2
        for body, mark, mesh, pose in zip(*stage(snapshot, near), strict=True):
            outline = (round(body["half"][0], 1), round(body["half"][1], 1), bool(body["round"]))
            key = (body["kind"], *outline, round(body["half"][2], 1), *pose[4])
            self._cast(key, partial(_fitted, mesh, pose), pose[3], body["axes"])
            if mark:
                under = np.array([*body["centre"][:2], _LAYER_M])
                over = body["centre"] + (0, 0, body["half"][2] + 0.8)
                self._cast((*outline, mark), partial(_ring, *outline, mark), under, level_axes(body["axes"]))
                self._cast(mark, partial(_sign, mark), over, facing)

    def _cast_fans(self, beams: Array) -> None:
        for beam in beams:
            shape = round(float(beam["fov"]), 3), round(float(beam["range"]), 1)
            self._cast(shape, partial(_fan, *shape), beam["origin"], beam["axes"])

    def _draw_lines(self, beams: Array, bodies: Array) -> None:
        ends = np.stack([beams["origin"], line_ends(beams, bodies)], axis=1) - self._origin
        while len(self._lines) > len(ends):
            pybullet.removeUserDebugItem(self._lines.pop())
        old = self._lines + [-1] * (len(ends) - len(self._lines))
        self._lines = [
            pybullet.addUserDebugLine(start, end, tint(0)[:3], 2, replaceItemUniqueId=line)
            for (start, end), line in zip(ends, old, strict=True)
        ]


def _fitted(mesh: Mesh, pose: Array) -> Array:
    triangles = moved(mesh.triangles, axes=np.diag(np.linalg.norm(pose[:3], axis=1)))
    triangles[triangles[..., PAINTED] > 0, COLOUR:OPACITY] = pose[4]
    return triangles


def _ring(half_length: float, half_width: float, is_round: bool, mark: int) -> Array:
    triangles = halo(half_length, half_width, is_round, mark).triangles
    return _face_up(triangles[triangles[..., OPACITY].min(axis=1) == 1])


def _sign(mark: int) -> Array:
    return _face_up(moved(badge(mark).triangles, axes=np.diag([0.4, 0.4, 1])))


def _fan(fov: float, reach: float) -> Array:
    rim = reach * spokes(fov)
    wedges = np.stack([0 * rim[1:], rim[:-1], rim[1:]], axis=1)
    return faces(np.concatenate([wedges, wedges[:, ::-1]]), tint(fov, 0.3), landscape.UP)


def _face_up(triangles: Array) -> Array:
    """Flat triangles, all wound to be seen from above."""
    sides = triangles[:, 1:, :3] - triangles[:, :1, :3]
    return np.where(np.cross(sides[:, 0], sides[:, 1])[:, 2, None, None] < 0, triangles[:, ::-1], triangles)


def _shape(triangles: Array, colour: Array) -> int:
    corners = triangles.reshape(-1, triangles.shape[-1])
    count = len(corners)
    # pybullet never releases the lists that it is given, so rows are used again and the lists of them are emptied.
    vertices, normals, indices = _ROWS[:count], _ROWS[count : 2 * count], list(range(count))
    for vertex, normal, values in zip(vertices, normals, corners[:, :COLOUR].tolist(), strict=True):
        vertex[:], normal[:] = values[:NORMAL], values[NORMAL:]
    look = {"rgbaColor": colour.tolist(), "specularColor": (0.1, 0.1, 0.1)}
    shape = pybullet.createVisualShape(pybullet.GEOM_MESH, vertices=vertices, normals=normals, indices=indices, **look)
    del vertices[:], normals[:], indices[:]
    return shape


def _prop(triangles: Array) -> int:
    """A body out of sight. A pybullet shape has one colour, so each colour gets a link."""
    colours = triangles[:, 0, COLOUR : OPACITY + 1]
    colours = np.where(triangles[:, :1, GLOW] == 1, colours, (colours * 16).round() / 16)  # no two trees are alike
    shapes = []
    for colour in np.unique(colours, axis=0):
        group = triangles[(colours == colour).all(axis=1)]
        shapes += [_shape(part, colour) for part in np.array_split(group, math.ceil(len(group) / _MAX_TRIANGLES))]
    links = len(shapes) - 1
    zeros, unturned = [(0, 0, 0)] * links, [(0, 0, 0, 1)] * links
    return pybullet.createMultiBody(
        baseVisualShapeIndex=shapes[0],
        basePosition=_AWAY[0],
        linkVisualShapeIndices=shapes[1:],
        linkMasses=[0] * links,
        linkCollisionShapeIndices=[-1] * links,
        linkPositions=zeros,
        linkOrientations=unturned,
        linkInertialFramePositions=zeros,
        linkInertialFrameOrientations=unturned,
        linkParentIndices=[0] * links,
        linkJointTypes=[pybullet.JOINT_FIXED] * links,
        linkJointAxis=zeros,
    )


def main() -> None:
    answers = os.dup(1)
    os.dup2(2, 1)  # pybullet chatters on stdout
    try:
        theatre = Theatre(*pickle.load(sys.stdin.buffer))
        while True:
            os.write(answers, SHOWN + b"\n")
            theatre.show(pickle.load(sys.stdin.buffer))
    except Exception as error:
        if not isinstance(error, EOFError) and pybullet.isConnected():
            os.write(answers, f"{error!r}\n".encode())
    os._exit(0)  # pybullet's threads can hang an orderly exit


if __name__ == "__main__":
    main()
