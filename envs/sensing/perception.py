"""What one vehicle knows of the others: tracks of what its sensors detect, noisy and late, and briefly remembered."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array, Record, inline, record_type
from roadbed.envs.draws import jitter, mix
from roadbed.envs.inputs import InputError, Settings
from roadbed.envs.sensing.detection import sees
from roadbed.envs.sensing.rays import in_reach, look
from roadbed.envs.world.bodies import Vector, along, axis, centre, direction_in, dot, point_in

QUEUE = 16  # measurements that can be on their way to a track

SENSES = record_type(
    step=np.float64,  # s between two calls of `perceive`
    delay=np.int64,  # steps
    memory=np.int64,  # steps for which a track lives on after its last measurement came in
    position_noise=np.float64,  # m
    speed_noise=np.float64,  # m/s
    aim_noise=np.float64,  # rad
)

TRACK = record_type(  # one for each row of a world's vehicles
    known=np.bool_,  # a controller may read the next five fields only while this is set
    x=np.float64,  # m, in the world: where the vehicle's centre is thought to be now
    y=np.float64,
    vx=np.float64,  # m/s
    vy=np.float64,
    unseen=np.int64,  # steps since a measurement last came in
    # Not for a controller's eyes.
    detected=np.bool_,  # at this very step
    id=np.int64,  # of the vehicle in the row
    waiting=np.int64,  # bit n is set if the measurement of n steps ago exists
    queue=(np.float64, (QUEUE, 4)),  # x, y, vx and vy, by step modulo QUEUE
)


class Perception(Settings):
    """How a detection becomes knowledge."""

    position_noise_m: float = Field(0.2, ge=0, le=10)
    """Standard deviation of a measured position, along each axis."""
    speed_noise_mps: float = Field(0.2, ge=0, le=10)
    """And of a measured velocity."""
    aim_noise_deg: float = Field(0.5, ge=0, le=10)
    """The largest error of a sensor's yaw and of its pitch, drawn anew at each decision."""
    delay_s: float = Field(0.2, ge=0, le=3)
    """From a detection to the controller knowing of it; rounded up to whole decisions."""
    memory_s: float = Field(1.0, ge=0, le=30)
    """How long a vehicle that has dropped out of view is taken to drive straight on."""

    def senses(self, step_s: float) -> Array:
        """The record for kernels that call `perceive` every `step_s`, shape (1,)."""
        delay, memory = math.ceil(self.delay_s / step_s - 1e-9), math.floor(self.memory_s / step_s + 1e-9)
        if delay >= QUEUE:
            raise InputError(f"delay_s: at most {QUEUE - 1} decisions, which is {(QUEUE - 1) * step_s:g} s")
        noise = (self.position_noise_m, self.speed_noise_mps, math.radians(self.aim_noise_deg))
        return np.array([(step_s, delay, memory, *noise)], SENSES)


@inline
def forget(tracks: Array) -> None:
    """Empty a vehicle's tracks, as an episode begins or its row is given to a new vehicle."""
    for row in range(len(tracks)):
        track = tracks[row]
        track.known, track.detected, track.waiting, track.id = False, False, 0, -1


@inline
def perceive(
    tracks: Array,  # TRACK, at least one for each vehicle: the observer's own
    senses: Record,
    cones: Array,  # Rig.cones
    host: Record,  # the observer's BODY in its own frame: VehicleKind.body()[0]
    vehicles: Array,  # VEHICLE: the rows in use, and no more
    bodies: Array,  # BODY: those vehicles, then the buildings, and no more
    row: int,  # the observer's
    key: Any,  # of the world's draws
    step: int,  # counts the calls
    scratch: Array,  # BODY, as many as `bodies`
    shell: Any = None,  # Rig.tree
) -> None:
    """Look once, and bring the tracks up to date. Call it once at every step."""
    key = mix(mix(key, -1 - vehicles[row].id), step)
    for other in range(len(vehicles)):
        track = tracks[other]
        track.detected = False
        if track.id != vehicles[other].id:
            track.id, track.known, track.waiting = vehicles[other].id, False, 0

    targets, count = _gather(cones, host, bodies, len(vehicles), row, scratch)
    up = direction_in(bodies[row], (0.0, 0.0, 1.0))
    ground = (up[0], up[1], up[2], bodies[row].centre[2] - dot(up, centre(host)))
    for beam in range(len(cones) if targets else 0):
        cone = cones[beam]
        axes = look(cone, key, 0, senses.aim_noise)
        for target in range(targets):
            track = tracks[scratch[target].id]
            if not track.detected and in_reach(cone, axes, scratch[target]):
                track.detected = sees(cone, axes, scratch, target, 0, count, host, ground, shell)

    for other in range(len(vehicles)):
        _update(tracks[other], senses, vehicles[other], mix(key, vehicles[other].id), step)


@inline
def _gather(cones: Array, host: Record, bodies: Array, vehicles: int, row: int, near: Array) -> tuple[int, int]:
    """Write the bodies in reach in the observer's frame, with their rows as ids. Counts the vehicles, and all."""
    own, reach, targets, count = bodies[row], 0.0, 0, 0
    for beam in range(len(cones)):
        cone = cones[beam]
        reach = max(reach, cone.far + abs(cone.origin[0]) + abs(cone.origin[1]) + abs(cone.origin[2]))
    for index in range(len(bodies)):
        body, local = bodies[index], near[count]
        offset = point_in(own, centre(body))
        if index == row or dot(offset, offset) > (reach + body.half[0] + body.half[1] + body.half[2]) ** 2:
            continue
        _write(local.centre, along(offset, centre(host), 1.0))
        for number in range(3):
            _write(local.axes[number], direction_in(own, axis(body, number)))
            local.half[number] = body.half[number]
        local.id, local.kind, local.round = index, body.kind, body.round
        count += 1
        targets += index < vehicles
    return targets, count


@inline
def _write(out: Array, vector: Vector) -> None:
    out[0], out[1], out[2] = vector


@inline
def _error(key: Any, number: int) -> float:
    """Nearly normal, with variance 1, and never beyond ±3."""
    return jitter(key, 3 * number) + jitter(key, 3 * number + 1) + jitter(key, 3 * number + 2)


@inline
def _update(track: Record, senses: Record, vehicle: Record, key: Any, step: int) -> None:
    """Queue this step's measurement. Take in the one that is due, or else drive the track straight on."""
    track.waiting = (track.waiting << 1 | track.detected) & (2**QUEUE - 1)
    if track.detected:
        vx = vehicle.speed * vehicle.cos - vehicle.side_speed * vehicle.sin
        vy = vehicle.speed * vehicle.sin + vehicle.side_speed * vehicle.cos
        new = track.queue[step % QUEUE]
        new[0] = vehicle.x + senses.position_noise * _error(key, 0)
        new[1] = vehicle.y + senses.position_noise * _error(key, 1)
        new[2], new[3] = vx + senses.speed_noise * _error(key, 2), vy + senses.speed_noise * _error(key, 3)
    if track.waiting >> senses.delay & 1:
        due, late = track.queue[(step - senses.delay) % QUEUE], senses.delay * senses.step
        track.x, track.y, track.vx, track.vy = due[0] + late * due[2], due[1] + late * due[3], due[2], due[3]
        track.known, track.unseen = True, 0
    elif track.known:
        track.x, track.y = track.x + senses.step * track.vx, track.y + senses.step * track.vy
        track.unseen += 1
        track.known = track.unseen <= senses.memory
