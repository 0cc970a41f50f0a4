"""From each evolved vehicle's sensors to its command."""

from typing import NamedTuple

import numpy as np

from roadbed.envs.collective.driving import acceleration
from roadbed.envs.compiled import Array, Record, inline, kernel, record_type
from roadbed.envs.sensing.perception import QUEUE, forget, perceive
from roadbed.envs.world.controls import noise_key, speed_error
from roadbed.envs.world.state import DIRECT, Worlds
from roadbed.envs.world.tracking import nearest_sample

HUMAN = -1  # the seat of a vehicle that the world's own driver drives
ALERT_M = 25.0  # before the stop line, from where a vehicle looks all round
HEAD_M = 7.0  # a vehicle this near to the stop line is at the head of its lane
_WAITING_MPS = 1.5

MIND = record_type(
    seat=np.int64,  # which of the team's drivers it has, or HUMAN
    id=np.int64,  # of the vehicle that the rest belongs to
    waited_s=np.float64,
    speeds=(np.float64, QUEUE),  # its own, by step modulo QUEUE
)


class Fleet(NamedTuple):
    # Shared by all worlds.
    senses: Array  # SENSES (1,)
    cones: Array  # CONE, kind by kind
    beams: Array  # (kinds, 3): a kind's first cone, the end of those that it always uses, and the end of all
    hosts: Array  # BODY (kinds,), each in its own frame
    # One row for each world.
    drivers: Array  # DRIVER (worlds, seats)
    minds: Array  # MIND (worlds, rows)
    tracks: Array  # TRACK (worlds, rows, rows)
    bodies: Array  # BODY (worlds, 2, rows + buildings): the world's, and scratch
    sightings: Array  # SIGHTING (worlds, rows): scratch
    selves: Array  # SELF (worlds,): scratch


@inline
def crossing_of(worlds: Worlds, vehicle: Record) -> int:
    """The leg of the connector that a vehicle is bound for, is on, or has left."""
    return worlds.routes[vehicle.route].first_leg + 1


@kernel
def decide(worlds: Worlds, world: int, fleet: Fleet) -> None:
    """Let every evolved vehicle look, and set its command. `fleet.bodies[world, 0]` must be up to date."""
    rules, clock, senses, own = worlds.rules[0], worlds.clocks[world], fleet.senses[0], fleet.selves[world]
    vehicles, sightings = worlds.vehicles[world, : clock.count], fleet.sightings[world]
    bodies, scratch = fleet.bodies[world, 0], fleet.bodies[world, 1]
    for row in range(clock.count):
        vehicle, mind, tracks = vehicles[row], fleet.minds[world, row], fleet.tracks[world, row]
        if mind.seat == HUMAN:
            continue
        if mind.id != vehicle.id:
            forget(tracks)
            mind.id, mind.waited_s = vehicle.id, 0.0
            for slot in range(QUEUE):
                mind.speeds[slot] = vehicle.speed
        beams = fleet.beams[vehicle.kind]
        cones = fleet.cones[beams[0] : beams[2] if vehicle.to_junction < ALERT_M else beams[1]]
        perceive(
            tracks, senses, cones, fleet.hosts[vehicle.kind], vehicles, bodies, row, clock.key, clock.steps, scratch
        )
        count = 0
        for other in range(clock.count):
            if tracks[other].known:
                _sight(worlds, tracks[other], vehicles[other], senses.step, sightings[count])
                count += 1

        mind.speeds[clock.steps % QUEUE] = own.speed = max(vehicle.speed, 0.0)
        if vehicle.to_junction < HEAD_M and own.speed < _WAITING_MPS:
            mind.waited_s += senses.step
        own.kind, own.crossing, own.waited_s = vehicle.kind, crossing_of(worlds, vehicle), mind.waited_s
        own.progress, own.speed_cap2 = vehicle.distance - worlds.legs[own.crossing].start, vehicle.speed_cap2
        own.shown_speed = mind.speeds[(clock.steps - senses.delay) % QUEUE]
        own.wanted_speed = vehicle.cruise_speed * (1.0 + speed_error(rules, vehicle, noise_key(clock), row))
        vehicle.acceleration = acceleration(worlds, fleet.drivers[world, mind.seat], own, sightings[:count])
        vehicle.control, vehicle.steering = DIRECT, vehicle.advised_steering


@inline
def _sight(worlds: Worlds, track: Record, vehicle: Record, step_s: float, sighting: Record) -> None:
    """Lay a track on the map. Of the vehicle itself, only what it shows is read: its size, lane and indicator."""
    sighting.kind, sighting.crossing = vehicle.kind, crossing_of(worlds, vehicle)
    leg, progress = worlds.legs[sighting.crossing], 0.0
    for _ in range(4):  # each pass projects on the tangent at the last one's result
        index, base, _ = nearest_sample(worlds, leg, progress)
        sample = worlds.samples[index]
        progress = base + (track.x - sample.x) * sample.cos + (track.y - sample.y) * sample.sin
        sighting.speed = max(track.vx * sample.cos + track.vy * sample.sin, 0.0)
        if progress < 0.0 or abs(progress - base) < 1.0:
            break
    sighting.progress, sighting.unseen_s = progress, track.unseen * step_s
