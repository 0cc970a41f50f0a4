"""Drawing: each view, pybullet's software renderer at the same size, and an animation for a report."""

import io
import itertools
import time

import numpy as np
from figures import figure, rate

from roadbed.envs.views import Above, Chase, Snapshot, mounted_beams, write_animation
from roadbed.envs.world.bodies import BODY
from roadbed.envs.world.client import Client, pybullet
from roadbed.envs.world.roads import load_road
from roadbed.envs.world.vehicles import load_vehicle

ROAD = load_road("curved-highway")
KINDS = [load_vehicle(name) for name in ("car", "car", "van", "car", "truck", "car", "motorcycle")]


def drive(vehicles, dressed=False):
    """Eight seconds of traffic at 16 vehicles a kilometre in each lane, with or without beams, marks and a caption."""
    for seconds in np.arange(80) / 10:
        parts = []
        for index in range(vehicles):
            place = (index + 1) // 2 * (-1) ** index
            lane = (place + 1) % 3
            distance = 200 + 21 * place + (27 + lane) * seconds
            parts.append(KINDS[index % len(KINDS)].bodies(*ROAD.lanes[lane].poses([distance])))
        bodies = np.concatenate(parts, dtype=BODY)
        bodies["id"] = np.arange(vehicles)
        mounts = [(2.25, 0, -0.3), (-2.25, 0, -0.3), (1.5, 0.9, -0.3), (1.5, -0.9, -0.3)]
        yaws, fovs = np.radians([0, 180, 60, -60]), np.radians([20, 20, 90, 90])
        beams = mounted_beams(bodies[0], mounts, yaws, 0, [70, 70, 20, 20], fovs, np.radians(10))
        marks = np.pad([0, 1, 1, 2, 1, 1], (0, vehicles - 6))
        yield Snapshot(bodies, beams, marks, f"{seconds:.1f} s") if dressed else Snapshot(bodies)


def milliseconds(view, snapshots):
    """For a frame, with the building of the scenery that comes into view."""
    loop = itertools.cycle(snapshots)
    return 1000 / rate(lambda: view.draw(next(loop)) is not None)


def pybullet_milliseconds(bodies):
    """The same vehicles as plain boxes on a slab, with no smoothing and no shadows."""
    client, host = Client(), bodies["centre"][0]
    for half, centre in [
        ((300, 6, 0.01), (0, 0, -host[2])),
        *zip(bodies["half"], bodies["centre"] - host, strict=True),
    ]:
        client.createMultiBody(0, -1, client.createVisualShape(pybullet.GEOM_BOX, halfExtents=half), centre)
    view = pybullet.computeViewMatrix((-13.5, 3, 4.5), (10, -0.8, 0), (0, 0, 1))
    lens, flags = pybullet.computeProjectionMatrixFOV(39, 16 / 9, 0.5, 700), pybullet.ER_NO_SEGMENTATION_MASK
    return 1000 / rate(lambda: client.getCameraImage(640, 360, view, lens, flags=flags) is not None)


def main():
    plain, dressed = list(drive(21)), list(drive(21, dressed=True))
    chase = milliseconds(Chase(ROAD), dressed)
    figure("Chase view, 640×360, 21 vehicles, beams and marks", chase, "ms")
    figure("  times as fast as pybullet's renderer on plain boxes", pybullet_milliseconds(plain[0].bodies) / chase, "×")
    figure("Chase view, 300 vehicles", milliseconds(Chase(ROAD), list(drive(300, dressed=True))), "ms")
    figure("View from above, 640×240", milliseconds(Above(ROAD), plain), "ms", at_most=2)
    figure("View from above, with beams and marks", milliseconds(Above(ROAD), dressed), "ms")
    figure("Driver's camera, 84×84", milliseconds(Chase(ROAD, (84, 84), "driver"), plain), "ms")
    for format in ("webp", "gif"):
        start, clip = time.perf_counter(), io.BytesIO()
        write_animation(map(Chase(ROAD).draw, dressed), clip, 10, format)
        figure(f"8 s of animation as {format}: drawn and written in", time.perf_counter() - start, "s")
        figure(f"8 s of animation as {format}: size", clip.tell() / 1e6, "MB")


if __name__ == "__main__":
    main()
