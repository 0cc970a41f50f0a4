"""What happened in an episode, from the true state: contacts, deadlocks, close calls, delay and throughput."""

import numpy as np

from roadbed.envs.collective.fleet import HEAD_M, crossing_of
from roadbed.envs.compiled import Array, Record, inline, kernel, record_type
from roadbed.envs.world.gaps import swept_gap, vehicle_outline
from roadbed.envs.world.junctions import STANDING_MPS
from roadbed.envs.world.state import Worlds

WARM_UP_S = 10.0  # before delay and throughput count; contacts always do
DEADLOCK_S = 20.0  # for which nobody gets across, though somebody stands
STARVED_S = 60.0  # for which one vehicle is at the head of its lane; that counts as a deadlock too
PATIENCE_S = 20.0  # at the head of its lane; each second beyond counts as a risk
PRESENT_M = 50.0  # a vehicle this near to the junction is present
CROWD = 8  # vehicles present
CLOSE_M, CLOSE_S = 0.5, 0.3  # a close call: between two bodies, or from entering a conflict area that is in use
HARSH_BRAKING = 5.5  # m/s²
_MEASURED_M = 2.0  # clearances beyond this are not worked out

EPISODE = record_type(
    contacts=np.int64,  # 0 or 1: the first contact or deadlock ends an episode
    deadlocks=np.int64,
    crossings=np.int64,
    crowded_crossings=np.int64,  # with CROWD or more present
    counted_crossings=np.int64,  # after the warm-up
    counted_s=np.float64,
    clearance_m=np.float64,  # the least between two bodies, swept; at most 2 m
    longest_wait_s=np.float64,  # from reaching the head of a lane to having crossed
    still_s=np.float64,  # since the last crossing
)

ACCOUNT = record_type(  # of one row's vehicles
    lost_s=np.float64,  # against their cruise speeds, waiting to enter the road included
    risky_s=np.float64,  # in close calls, harsh braking and waits beyond patience
    failed=np.bool_,  # it was in the contact, or stood at the junction in the deadlock
    head_s=np.float64,  # how long the present one has been at the head of its lane
)


@inline
def is_over(episode: Record) -> bool:
    return episode["contacts"] + episode["deadlocks"] > 0


@kernel
def judge(worlds: Worlds, world: int, episodes: Array, accounts: Array) -> None:
    """Book the decision that has just been carried out. `accounts` is (worlds, rows)."""
    clock, episode, step = worlds.clocks[world], episodes[world], worlds.rules[0].decision_s
    counting, present, standing = clock.steps * step > WARM_UP_S + 1e-9, 0, False
    for row in range(clock.count):
        vehicle, account = worlds.vehicles[world, row], accounts[world, row]
        leg = worlds.legs[crossing_of(worlds, vehicle)]
        present += -PRESENT_M < vehicle.distance - leg.start < leg.length + PRESENT_M
        standing |= vehicle.speed < STANDING_MPS
        moving = vehicle.speed / vehicle.cruise_speed if vehicle.distance < worlds.routes[vehicle.route].exit else 0.0
        account.lost_s += counting * step * (1.0 - min(moving, 1.0))
        account.head_s = account.head_s + step if vehicle.to_junction < HEAD_M else 0.0
        harsh = vehicle.acceleration < -HARSH_BRAKING and vehicle.speed > 2.0
        account.risky_s += step * (0.2 * harsh + 0.1 * (account.head_s > PATIENCE_S))
        account.failed |= vehicle.crashed
        episode.longest_wait_s = max(episode.longest_wait_s, account.head_s)
        for other in range(row):
            _judge_pair(worlds, episode, vehicle, worlds.vehicles[world, other], account, accounts[world, other])

    new = clock.crossings - episode.crossings
    episode.crossings += new
    episode.crowded_crossings += new * (present >= CROWD)
    episode.counted_crossings += new * counting
    episode.counted_s += step * counting
    episode.still_s = 0.0 if new or not standing else episode.still_s + step
    episode.contacts = clock.crashes > 0 or episode.clearance_m == 0.0
    if not episode.contacts and (episode.still_s > DEADLOCK_S or episode.longest_wait_s > STARVED_S):
        episode.deadlocks = 1
        for row in range(clock.count):
            accounts[world, row].failed = accounts[world, row].head_s > DEADLOCK_S


@inline
def _judge_pair(worlds: Worlds, episode: Record, a: Record, b: Record, a_account: Record, b_account: Record) -> None:
    risk, span = 0.0, a.half_length + a.half_width + b.half_length + b.half_width + _MEASURED_M
    if (a.x - b.x) ** 2 + (a.y - b.y) ** 2 < span * span:
        moved_x, moved_y = a.x - a.last_x - b.x + b.last_x, a.y - a.last_y - b.y + b.last_y
        gap = swept_gap(vehicle_outline(a), vehicle_outline(b), moved_x, moved_y)
        episode.clearance_m, risk = min(episode.clearance_m, gap), 4.0 * max(1.0 - gap / CLOSE_M, 0.0)
        if gap == 0.0:
            a_account.failed = b_account.failed = True
    if a.to_junction < 0.0 and b.to_junction < 0.0:
        risk += _encroach(worlds, a, b)
    a_account.risky_s += risk * worlds.rules[0].decision_s
    b_account.risky_s += risk * worlds.rules[0].decision_s


@inline
def _encroach(worlds: Worlds, a: Record, b: Record) -> bool:
    """Whether two vehicles whose paths cross are both in, or a moment from, the area where they do."""
    legs, connectors = worlds.legs, worlds.rules[0].connectors
    if legs[a.crossing - 1].lane == legs[b.crossing - 1].lane or legs[a.crossing + 1].lane == legs[b.crossing + 1].lane:
        return False
    first, second = a.kind * connectors + legs[a.crossing].connector, b.kind * connectors + legs[b.crossing].connector
    return _within(worlds.conflicts[first, second], a) and _within(worlds.conflicts[second, first], b)


@inline
def _within(conflict: Record, vehicle: Record) -> bool:
    return conflict.enter - CLOSE_S * vehicle.speed < -vehicle.to_junction - vehicle.half_length < conflict.clear
