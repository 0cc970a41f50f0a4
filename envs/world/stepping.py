"""One decision of a world: move in the plane, find the collisions, and let the drivers look again."""

import numpy as np

from roadbed.envs.compiled import Record, inline, kernel
from roadbed.envs.world.bodies import turn
from roadbed.envs.world.controls import command, noise_key
from roadbed.envs.world.drivers import advise, find_leaders, weigh_lane_change
from roadbed.envs.world.gaps import body_outline, may_touch, swept_gap, vehicle_outline
from roadbed.envs.world.junctions import give_way
from roadbed.envs.world.recycling import recycle
from roadbed.envs.world.state import Worlds
from roadbed.envs.world.tracking import ACROSS_MAP, locate, sort_rows
from roadbed.envs.world.tyres import tyre_forces

_SWEEP_X, _SWEEP_Y = 0.8, 0.6  # bodies are sorted along this direction, which few roads are square to


@kernel
def advance(start: int, stop: int, worlds: Worlds, steps: int | np.int64) -> None:
    """Take `steps` decisions under kinematic physics. With 0, the drivers only look at where the vehicles now are."""
    for world in range(start, stop):
        for step in range(-1 if worlds.clocks[world].stale else 0, steps):
            if step >= 0:
                command(worlds, world)
                _move(worlds, world)
                _collide(worlds, world)
            _look(worlds, world)


@inline
def _move(worlds: Worlds, world: int) -> None:
    """Semi-implicit Euler steps, as Bullet takes them, of bodies that stay level."""
    rules, vehicles = worlds.rules[0], worlds.vehicles[world]
    step, rate, grip, count = rules.physics_s, 1.0 / rules.physics_s, rules.grip, worlds.clocks[world].count
    for _ in range(rules.substeps):
        # In two short loops the processor overlaps several vehicles, which saves a third of the time.
        for row in range(count):
            vehicle = vehicles[row]
            kind = worlds.kinds[vehicle.kind]
            forward, side, torque = tyre_forces(kind, vehicle, grip, 0.5, rate)
            vehicle.speed += forward * step
            vehicle.side_speed += side * step
            vehicle.yaw_rate += torque * step / kind.yaw_inertia
        for row in range(count):
            vehicle = vehicles[row]
            speed, side_speed = vehicle.speed, vehicle.side_speed
            vehicle.x += (speed * vehicle.cos - side_speed * vehicle.sin) * step
            vehicle.y += (speed * vehicle.sin + side_speed * vehicle.cos) * step
            cos, sin = turn(vehicle.yaw_rate * step)
            vehicle.cos, vehicle.sin = vehicle.cos * cos - vehicle.sin * sin, vehicle.sin * cos + vehicle.cos * sin
            vehicle.speed, vehicle.side_speed = speed * cos + side_speed * sin, side_speed * cos - speed * sin


@inline
def _crash(clock: Record, vehicle: Record, struck: int) -> None:
    if not vehicle.crashed:
        vehicle.crashed, vehicle.struck = True, struck
        clock.crashes += 1


@inline
def _collide(worlds: Worlds, world: int) -> None:
    """Flag the bodies that touched at any time in the last decision."""
    clock, vehicles, order = worlds.clocks[world], worlds.vehicles[world], worlds.orders[world, ACROSS_MAP]
    lows, highs = worlds.keys[world, 0], worlds.keys[world, 1]
    for row in range(clock.count):
        vehicle = vehicles[row]
        now, before = _SWEEP_X * vehicle.x + _SWEEP_Y * vehicle.y, _SWEEP_X * vehicle.last_x + _SWEEP_Y * vehicle.last_y
        extent = vehicle.half_length + vehicle.half_width
        lows[row], highs[row] = min(now, before) - extent, max(now, before) + extent
    sort_rows(order, lows, clock.count)
    for place in range(clock.count):
        row, later = order[place], place + 1
        vehicle = vehicles[row]
        own, moved_x, moved_y = vehicle_outline(vehicle), vehicle.x - vehicle.last_x, vehicle.y - vehicle.last_y
        while later < clock.count and lows[order[later]] <= highs[row]:
            other = vehicles[order[later]]
            theirs, x, y = vehicle_outline(other), moved_x - other.x + other.last_x, moved_y - other.y + other.last_y
            if may_touch(own, theirs, x, y) and swept_gap(own, theirs, x, y) == 0.0:
                _crash(clock, vehicle, order[later])
                _crash(clock, other, row)
            later += 1
    for index in range(len(worlds.buildings)):
        wall = body_outline(worlds.buildings[index])
        for row in range(clock.count):
            vehicle = vehicles[row]
            own, x, y = vehicle_outline(vehicle), vehicle.x - vehicle.last_x, vehicle.y - vehicle.last_y
            if may_touch(own, wall, x, y) and swept_gap(own, wall, x, y) == 0.0:
                _crash(clock, vehicle, clock.count + index)


@inline
def _look(worlds: Worlds, world: int) -> None:
    rules, clock, vehicles = worlds.rules[0], worlds.clocks[world], worlds.vehicles[world]
    count, key = clock.count, noise_key(clock)
    for row in range(count):
        vehicle = vehicles[row]
        travelled = (vehicle.x - vehicle.last_x) * vehicle.cos + (vehicle.y - vehicle.last_y) * vehicle.sin
        locate(worlds, clock, vehicle, travelled)
    recycle(worlds, world)
    find_leaders(worlds, world, count)
    for row in range(count):
        advise(rules, worlds.kinds[vehicles[row].kind], vehicles[row], key, row)
    if rules.connectors:
        give_way(worlds, world, count)
    if rules.lane_changes:
        # Drivers take turns, so that each sees the choices of those before.
        turn_now = clock.steps % rules.weighing_steps
        for place in range(turn_now, count, rules.weighing_steps):
            weigh_lane_change(worlds, world, count, place)
    clock.stale = False
