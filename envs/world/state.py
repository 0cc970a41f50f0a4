"""The arrays that hold any number of worlds. Every kernel of this package takes them as one `Worlds`."""

from typing import NamedTuple

import numpy as np

from roadbed.envs.compiled import Array, record_type

GRAVITY = 9.81  # m/s²

# Who controls a vehicle: its own driver, or the caller, through the fields named.
SCRIPTED = 0
DIRECT = 1  # acceleration and steering
REFERENCE_SPEED = 2  # reference_speed; its driver steers along the route
MANOEUVRE = 3  # manoeuvre, which shifts the route or reference_speed, and is then set to KEEP
MANOEUVRES = ("left", "keep", "right", "faster", "slower")
LEFT, KEEP, RIGHT, FASTER, SLOWER = range(len(MANOEUVRES))

_real, _index, _flag = np.float64, np.int64, np.bool_

VEHICLE = record_type(
    id=_index,  # new at each spawn
    kind=_index,  # index into World.kinds; a row keeps its kind until the next reset
    x=_real,  # m, of its centre
    y=_real,
    cos=_real,  # of its heading
    sin=_real,
    speed=_real,  # m/s, forward
    side_speed=_real,  # m/s, to its left
    yaw_rate=_real,  # rad/s
    half_length=_real,  # m
    half_width=_real,
    # Where it is on the road.
    route=_index,  # into Road.routes; a lane change is a change of route
    lane=_index,  # into Road.lanes: the one that holds its centre
    distance=_real,  # m along the route; it keeps growing round a circuit
    offset=_real,  # m to the left of the route
    heading_error=_real,  # the sine of its heading less the route's
    curvature=_real,  # 1/m, of the route here
    to_junction=_real,  # m from its front to the stop line: negative while crossing, infinite with none ahead
    gap=_real,  # m to the vehicle that it follows; infinite with none
    leader_speed=_real,
    struck=_index,  # the row in bodies() of what it first hit, or −1
    # Commands.
    control=_index,
    acceleration=_real,  # m/s²
    steering=_real,  # 1/m, the curvature asked for: tan(wheel angle) / wheelbase, positive to the left
    reference_speed=_real,  # m/s
    manoeuvre=_index,
    # What its own driver would do now.
    advised_acceleration=_real,
    advised_steering=_real,
    advised_lane_change=_index,  # 1 to the left, −1 to the right; weighed once a second, and 0 in between
    cruise_speed=_real,
    headway=_real,  # s
    # Working values.
    leg=_index,  # into Worlds.legs
    station=_real,  # m along the leg
    low_lane=_index,  # the lanes that it touches or is moving into
    high_lane=_index,
    speed_cap2=_real,  # (m/s)², what the bends here and ahead allow
    pressure=_real,  # IDM's interaction term
    crossing=_index,  # the leg that is its next or present connector, or −1
    rank=_real,  # its place in the junction's order; lower goes first
    idle_s=_real,  # how long it has not used its right of way
    stranded_s=_real,  # how long it has been a wreck, or stood in a junction
    drive=_real,  # m/s² asked of the tyres
    bend=_real,  # 1/m asked of the tyres
    wheel_cos=_real,
    wheel_sin=_real,
    last_x=_real,  # at the previous decision
    last_y=_real,
    # Flags.
    crashed=_flag,  # it stays set, and the wreck brakes to a halt
    off_road=_flag,  # its centre is beyond the shoulder of its own carriageway, or beyond the route's end
    giving_way=_flag,  # it ought to wait for another vehicle at the junction
    inattentive=_flag,
    round=_flag,
)

CLOCK = record_type(
    key=np.uint64,  # of the world's random draws
    steps=_index,  # decisions since the episode began; negative while the traffic settles
    count=_index,  # rows in use
    spawned=_index,  # the next id
    crashes=_index,  # vehicles that have crashed
    crossings=_index,  # vehicles that have cleared a junction
    towed=_index,  # wrecks and gridlocked vehicles taken away
    focus=_index,  # the row that the ring travels with
    ring=_real,  # m after which the traffic repeats along the road; infinite if it does not
    recycling=_flag,
    stale=_flag,  # vehicles have moved since the drivers last looked
)

RULES = record_type(
    decision_s=_real,
    physics_s=_real,
    substeps=_index,
    settle_steps=_index,
    weighing_steps=_index,  # decisions between a driver's thoughts of changing lane
    lane_width=_real,
    shoulder=_real,
    grip=_real,  # m/s², µg
    bend_braking=_real,  # m/s², ahead of a bend
    noise=_real,
    speed_spread=_real,
    inattentive=_real,
    ring=_real,  # m, the stretch around the host that the traffic keeps to; infinite if it passes through fixed ends
    lap=_real,  # m round a closed circuit; infinite on an open road
    cell=_real,  # m of lane that the longest of the other kinds needs
    connectors=_index,
    lane_changes=_flag,
    all_way_stop=_flag,
)

KIND = record_type(
    category=_index,
    half=(_real, 3),  # m, of the solid
    centre_height=_real,
    mass=_real,
    axle=_real,  # m from the centre to each axle; 0 for a robot
    yaw_inertia=_real,  # m², per unit mass
    tyre_lag=_real,  # s, the least time in which tyres may cancel a slide without overshooting in one step
    spring_x=_real,  # m from the centre to each spring
    spring_y=_real,
    lever=_real,  # m from the centre of mass down to where tyre forces act
    max_bend=_real,  # 1/m
    max_acceleration=_real,
    max_braking=_real,
    top_speed=_real,
    cruise_speed=_real,
    usual_acceleration=_real,
    usual_braking=_real,
    hard_braking=_real,  # the most that a driver asks for
    anticipation=_real,  # s²/m, IDM's 1 / (2 √(ab))
    headway=_real,
    standstill_gap=_real,
    preview=_real,  # m, the least distance over which a driver steers back to the route
    preview_s=_real,  # and the time, which is longer on a slippery road
    round=_flag,
)

SAMPLE = record_type(x=_real, y=_real, cos=_real, sin=_real, curvature=_real, speed_cap2=_real)

LEG = record_type(  # one lane of one route
    start=_real,  # m along the route
    length=_real,
    first_sample=_index,
    steps=_index,  # between its samples
    spacing=_real,
    per_metre=_real,
    shift=_real,  # m, of the lane to the left of the samples
    lane=_index,
    first_lane=_index,  # of its section
    lanes=_index,
    exit_cap2=_real,  # (m/s)² allowed at its end by the bends beyond
    slowest=_real,  # m/s allowed by its own tightest bend
    crossing=_index,  # this leg or the next, whichever is a connector; −1 for the last
    connector=_index,  # its number among the connectors, or −1
    first=_flag,
    last=_flag,
    closed=_flag,
)

ROUTE = record_type(
    first_leg=_index,
    last_leg=_index,
    entry=_real,  # m along it, where traffic appears
    exit=_real,  # and where it is taken off
    host_entry=_real,
    host_exit=_real,
)

STRIP = record_type(  # a piece of a lane that is filled at the start
    lane=_index,
    low=_real,  # m along the lane
    high=_real,
    host_at=_real,
    count=_index,  # without the host
)


class Worlds(NamedTuple):
    # Shared by all worlds, and never written.
    rules: Array  # RULES (1,)
    kinds: Array  # KIND (kinds,); the host's is first
    samples: Array  # SAMPLE
    legs: Array  # LEG
    routes: Array  # ROUTE
    route_shares: Array  # (kinds, routes); 0 where a turn is too tight
    strips: Array  # STRIP
    kind_shares: Array  # (strips, kinds)
    conflicts: Array  # see conflicts.conflict_table
    buildings: Array  # BODY
    blank: Array  # VEHICLE (1,), before it is spawned
    # One row for each world.
    clocks: Array  # CLOCK (worlds,)
    vehicles: Array  # VEHICLE (worlds, rows); row 0 is the host
    orders: Array  # (worlds, 3, rows): rows in order along the road, in order across the map, and near a junction
    keys: Array  # (worlds, 2, rows): scratch for sorting
    lane_ends: Array  # (worlds, 2, lanes): the rows of the last and the first vehicle in each lane; −1 if it is empty
