"""The ceiling that occlusion allows: which sightings have any point in sight of any place where a sensor may be.

A sighting counts as hidden only on proof, so no rig can detect more. A convex body that cuts all 64 lines between the
corners of two boxes cuts every line between them. Where no one body does, one of the boxes is halved.
"""

import math

import numpy as np

from roadbed.envs.compiled import Array, Record, inline, kernel
from roadbed.envs.sensing.mounts import MAST_M
from roadbed.envs.sensing.shell import ROOF_SHARE
from roadbed.envs.sensing.task import SensingTask
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.world.bodies import Vector, along, axis, centre, direction_in, dot, hit_distance, point_in

SLACK_M = 0.015  # around the mounts: rays start just off the skin
SHRINK_M = 0.003  # bodies block a little less than they should, since Bullet's edges are good to about 1 mm
MAX_HALVINGS = 100  # for one sighting and one box; what is undecided by then counts as in sight


def mount_boxes(task: SensingTask) -> Array:
    """A box, as centre and half sizes (n, 2, 3), around each surface that takes a part on offer."""
    host, kinds = task.host, {part.kind for part in task.offered_parts.values()}
    x, y, top = host.length_m / 2, host.width_m / 2, host.height_m
    heights = {"sides": (host.clearance_m, top), "roof": (ROOF_SHARE * top if host.mesh else top, top + max(MAST_M))}
    boxes = []
    for surface in task.mounts.surfaces:
        bounds = np.array([surface.x_m, surface.y_m, surface.z_m])
        body = np.array([(-x, x), (-y, y), heights[surface.on]])
        low, high = np.maximum(bounds[:, 0], body[:, 0]), np.minimum(bounds[:, 1], body[:, 1])
        if (low <= high + 1e-9).all() and (kinds & set(surface.kinds) or not surface.kinds):
            boxes.append([(low + high) / 2, (high - low) / 2 + SLACK_M])
    return np.reshape(boxes, (-1, 2, 3))


def point_boxes(points: Array) -> Array:
    """Boxes of no size at the distinct ones of some points."""
    points = np.unique(points, axis=0)
    return np.stack([points, np.zeros_like(points)], axis=1)


def in_sight(scenes: Scenes, boxes: Array, known: Array | None = None) -> Array:
    """Which sightings may be seen from somewhere in the boxes, bool (sightings,). Those `known` to be are not tried."""
    found = np.zeros(len(scenes.sightings), bool) if known is None else known.copy()
    blockers = scenes.bodies.copy()
    blockers["half"] -= SHRINK_M
    stack = np.empty((MAX_HALVINGS + 1, 2, 2, 3))  # pairs of a box of mounts and a box in the target's own frame
    rows = np.empty(np.diff(scenes.starts).max(initial=0), np.int64)
    boxes = boxes[np.argsort(-boxes[:, 0, 2])]  # the highest sees the most, and a proof takes longer than a glimpse
    _in_sight(scenes.bodies, blockers, scenes.starts, scenes.sighted, boxes, stack, rows, found)
    return found


@inline
def _corner(box: Array, number: int) -> Vector:
    """One of a box's eight corners or, as number 8, its centre."""
    scale = 1.0 if number < 8 else 0.0
    return (
        box[0, 0] + scale * (2 * (number & 1) - 1) * box[1, 0],
        box[0, 1] + scale * ((number & 2) - 1) * box[1, 1],
        box[0, 2] + scale * ((number & 4) // 2 - 1) * box[1, 2],
    )


@inline
def _line(pair: Array, target: Record, near: int, far: int) -> tuple[Vector, Vector]:
    """A corner of the box of mounts, and the way from it to a corner of the target's box."""
    start, inner, end = _corner(pair[0], near), _corner(pair[1], far), centre(target)
    for k in range(3):
        end = along(end, axis(target, k), inner[k])
    return start, along(end, start, -1.0)


@kernel
def _cuts(blockers: Array, rows: Array, start: Vector, way: Vector) -> bool:
    """Whether any of some rows cuts a line."""
    for row in rows:  # noqa: SIM110 (numba has no generator expressions)
        if hit_distance(blockers[row], start, way) < 1.0:
            return True
    return False


@inline
def _between(bodies: Array, first: int, last: int, target: int, box: Array, rows: Array) -> int:
    """Fill `rows` with the bodies that may stand between a box and the target, seen from above, and count them."""
    start, count = _corner(box, 8), 0
    way = along(centre(bodies[target]), start, -1.0)
    length = math.sqrt(way[0] ** 2 + way[1] ** 2) + 1e-9
    ahead, aside = (way[0] / length, way[1] / length, 0.0), (-way[1] / length, way[0] / length, 0.0)
    width = max(abs(aside[0]) * box[1, 0] + abs(aside[1]) * box[1, 1], _reach(bodies[target], aside))
    for row in range(first, last):
        body = bodies[row]
        offset = along(centre(body), start, -1.0)
        beside = abs(dot(offset, aside)) > width + _reach(body, aside)
        beyond = dot(offset, ahead) - _reach(body, ahead) > length + _reach(bodies[target], ahead)
        behind = dot(offset, ahead) + _reach(body, ahead) < -box[1, 0] - box[1, 1]
        rows[count] = row
        count += not (beside or beyond or behind or row == target)
    return count


@inline
def _reach(body: Record, direction: Vector) -> float:
    own = direction_in(body, direction)
    return abs(own[0]) * body.half[0] + abs(own[1]) * body.half[1] + abs(own[2]) * body.half[2]


@inline
def _apart(body: Record, box: Array) -> bool:
    """Whether a box is wholly outside a body. A ray from inside one passes through it."""
    offset, apart = point_in(body, _corner(box, 8)), False
    for k in range(3):
        reach = body.half[k] + 2 * SHRINK_M
        for j in range(3):
            reach += abs(body.axes[k, j]) * box[1, j]
        apart |= abs(offset[k]) > reach
    return apart


@inline
def _halve(stack: Array, top: int, target: Record, cut: int, lines: int) -> None:
    """Split stack[top] across a side that looks long, and has one end in shadow. The other half goes above it.

    Of `lines` between corners, bit number n of `cut` is set for each that the suspect cuts.
    """
    way = _line(stack[top], target, 8, 8)[1]
    widest, box, side = -1.0, 0, 0
    for index, own in enumerate((way, direction_in(target, way))):
        for k in range(3):
            width = stack[top, index, 1, k] * math.sqrt(1.0001 - own[k] ** 2 / dot(way, way))
            bit, matters = 1 << (k + 3 * (1 - index)), False
            for line in range(lines if bit < lines else 0):
                matters |= (cut >> line & 1) != (cut >> (line ^ bit) & 1)
            width *= 1.0 if matters else 0.02
            if width > widest:
                widest, box, side = width, index, k
            stack[top + 1, index, 0, k], stack[top + 1, index, 1, k] = stack[top, index, 0, k], stack[top, index, 1, k]
    half = stack[top, box, 1, side] / 2
    stack[top, box, 1, side] = stack[top + 1, box, 1, side] = half
    stack[top, box, 0, side] -= half
    stack[top + 1, box, 0, side] += half


@inline
def _hidden(blockers: Array, rows: Array, target: Record, stack: Array) -> bool:
    """Whether some rows are proved to cut every line between the two boxes of stack[0]."""
    top, halvings = 0, 0
    while top >= 0:
        pair, proved, tried, cut = stack[top], False, False, -1
        lines = 64 if pair[0, 1, 0] > 0.0 else 8
        for place in range(len(rows)):
            suspect = rows[place : place + 1]
            if proved or not _cuts(blockers, suspect, *_line(pair, target, 8, 8)):
                continue
            proved = _apart(blockers[suspect[0]], pair[0])
            for corners in range(lines):
                start, way = _line(pair, target, corners >> 3, corners & 7)
                if not _cuts(blockers, suspect, start, way):
                    proved = False
                    if tried:
                        break
                    if not _cuts(blockers, rows, start, way):
                        return False
                    cut ^= 1 << corners
            tried = True
        if proved:
            top -= 1
        elif not tried or halvings == MAX_HALVINGS:
            return False
        else:
            _halve(stack, top, target, cut, lines)
            top, halvings = top + 1, halvings + 1
    return True


@kernel
def _in_sight(
    bodies: Array, blockers: Array, starts: Array, sighted: Array, boxes: Array, stack: Array, rows: Array, found: Array
) -> None:
    column = 0
    for frame in range(len(starts) - 1):
        for row in range(starts[frame], starts[frame + 1]):
            for box in range(len(boxes) if sighted[row] else 0):
                if found[column]:
                    break
                for k in range(3):
                    stack[0, 0, 0, k], stack[0, 0, 1, k] = boxes[box, 0, k], boxes[box, 1, k]
                    stack[0, 1, 0, k], stack[0, 1, 1, k] = 0.0, bodies[row].half[k]
                count = _between(bodies, starts[frame], starts[frame + 1], row, boxes[box], rows)
                found[column] = not _hidden(blockers, rows[:count], bodies[row], stack)
            column += sighted[row]
