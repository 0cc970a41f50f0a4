"""One run of one case, a decision at a time: what every tier shares."""

import numpy as np

from roadbed.envs.compiled import Array, Record, inline, record_type
from roadbed.envs.crossing.cases import HEADWAY
from roadbed.envs.crossing.fuzzy import Observation, clip, spare_times
from roadbed.envs.crossing.outcomes import CLEAR, free_meeting, meeting, pace, score
from roadbed.envs.crossing.setting import KMH

A2, A1, A0, B2, B1 = 0.2495, -0.2041, -5.467e-5, -1.697, 0.7421  # Eq. 3; its b0 is zero

RUN = record_type(
    distance=np.float64,  # m, A's
    speed=np.float64,  # km/h, A's
    other_distance=np.float64,  # m, of the first vehicle on M's road
    other_speed=np.float64,
    spacing=np.float64,  # m between the vehicles of a stream
    cruise=np.float64,  # A's first speed
    speeds=(np.float64, 2),  # Eq. 3's latest outputs, newest first
    references=(np.float64, 2),  # and its latest inputs
    swing=np.float64,  # km/h: the sum of the sizes of all wanted changes of speed
    entry=np.float64,  # s: when A entered the area
    exit=np.float64,  # and left it
    steps=np.int64,
    pair=np.int64,  # which run of a batch this is
    base=np.uint64,  # and which rule base drives it
    done=np.bool_,
)


@inline
def begin(run: Record, model: Record, case: Array) -> None:
    d_a, s_a = case[0], case[1]
    run.distance, run.speed, run.other_distance, run.other_speed = d_a, s_a, case[2], case[3]
    run.spacing, run.cruise = case[HEADWAY] * case[3] / KMH, s_a
    run.speeds[0] = run.speeds[1] = run.references[0] = run.references[1] = s_a
    run.entry = (d_a - model.area_a) * pace(s_a) if d_a <= model.area_a else np.inf
    run.exit = 0.0 if d_a <= 0.0 else np.inf
    run.steps, run.swing, run.done = 0, 0.0, d_a <= 0.0


@inline
def _view(run: Record, model: Record, d_m: float) -> Observation:
    return run.distance, run.speed, d_m, run.other_speed, run.cruise, model.area_a, model.area_m


@inline
def observe(run: Record, model: Record) -> Observation:
    """What a controller is told. Of a stream it sees the vehicle, not yet across, with the least time to spare."""
    watched, least = run.other_distance + (model.stream - 1) * run.spacing, np.inf
    if model.stream > 1:
        for follower in range(model.stream):
            d_m = run.other_distance + follower * run.spacing
            first, second = spare_times(_view(run, model, d_m))
            if d_m > 0.0 and max(first, second) < least:
                watched, least = d_m, max(first, second)
    return _view(run, model, watched)


@inline
def follow(run: Record, model: Record, reference: float) -> float:
    """The speed wanted one step from now: Eq. 3, within the limits of acceleration."""
    speeds, references = run.speeds, run.references
    unlimited = A2 * reference + (A1 * references[0] + A0 * references[1] - B2 * speeds[0] - B1 * speeds[1])
    limited = clip(unlimited, speeds[0] - model.most_fall, speeds[0] + model.most_rise)
    # Eq. 3 holds a PI controller. Remembering the reference that would have given the limited speed stops its windup.
    references[0], references[1] = reference + (limited - unlimited) * (1 / A2), references[0]
    speeds[0], speeds[1] = (limited if limited > 0.0 else 0.0), speeds[0]
    run.swing += abs(speeds[0] - speeds[1])
    return speeds[0]


@inline
def move(run: Record, model: Record, distance: float, speed: float) -> None:
    """End a step with A at `distance`. Entry and exit are interpolated."""
    if distance < model.area_a:
        if run.entry == np.inf:
            run.entry = (run.steps + (run.distance - model.area_a) / (run.distance - distance)) * model.step
        if distance <= 0.0:
            run.exit = (run.steps + run.distance / (run.distance - distance)) * model.step
    run.distance, run.speed = distance, speed
    run.steps += 1
    run.done = distance <= 0.0 or run.steps >= model.steps


@inline
def glide(run: Record, model: Record, reference: float) -> None:
    """One step of the analytic tier, where A has exactly the speed that it wants."""
    speed, metres = follow(run, model, reference), model.step * (1 / KMH)  # for each km/h
    run.other_distance -= run.other_speed * metres
    move(run, model, run.distance - (run.speed + speed) * (0.5 * metres), speed)


@inline
def judge(result: Record, run: Record, model: Record, case: Array, with_bodies: bool, touched: bool) -> None:
    """Score a run as far as it has come. Bodies have collided if they `touched`; points, if they shared the area."""
    d_a, s_a, d_m, s_m, headway = case[0], case[1], case[2], case[3], case[HEADWAY]
    end = min(run.exit, run.steps * model.step)
    outcome, result.margin_s = meeting(model, run.entry, end, d_m, s_m, headway)
    mean_speed = (d_a - max(run.distance, 0.0)) / end * KMH if end > 0.0 else s_a
    collided = touched if with_bodies else outcome != CLEAR
    score(result, free_meeting(model, case)[0], collided, mean_speed - s_a)
    result.swing_kmh = run.swing
    result.stalled = run.distance > 0.0 and run.steps >= model.steps
