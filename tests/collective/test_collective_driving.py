"""The controller and the judge, on vehicles that are placed by hand."""

import numpy as np
import pytest

from roadbed.envs.collective.episodes import Trial
from roadbed.envs.collective.fleet import HUMAN, decide
from roadbed.envs.collective.judging import DEADLOCK_S, judge
from roadbed.envs.collective.setting import Junction
from roadbed.envs.collective.teams import Team
from roadbed.envs.world.kinematic import KinematicWorld
from roadbed.envs.world.world import Placement

ROUTES = ("south-in > north-out", "west-in > east-out", "north-in > south-out", "east-in > west-out")


def play(placements, seconds, evolved=slice(None), before_deciding=None, **settings):
    junction = Junction().but(scenario={"vehicles": len(placements) - 1}, **settings)
    world = KinematicWorld(junction.scenario)
    world.reset(1, placements)
    fleet, episodes, accounts = Trial(junction, "kinematic", seconds).begin(world, Team().genes()[None], [1])
    fleet.minds["seat"] = HUMAN
    fleet.minds["seat"][0, evolved] = 0
    commands = []
    for _ in range(round(10 * seconds)):
        fleet.bodies[0, 0] = world.bodies()[0]
        if before_deciding:
            before_deciding(fleet)
        decide(world.arrays, 0, fleet)
        commands.append(world.vehicles["acceleration"][0].copy())
        world.step()
        judge(world.arrays, 0, episodes, accounts)
    return episodes[0], accounts[0], np.array(commands)


def car(route, distance, speed=8, **more):
    return Placement(route=route, distance_m=distance, speed_mps=speed, **more)


def test_four_that_arrive_together_all_cross():
    episode, _, _ = play([car(route, 370) for route in ROUTES], 30)
    assert (episode["crossings"], episode["contacts"], episode["deadlocks"]) == (4, 0, 0)
    assert episode["crowded_crossings"] == 0


def test_the_same_four_collide_without_their_sensors():
    def blind(fleet):
        fleet.tracks["waiting"] = 0

    episode, accounts, _ = play([car(route, 370) for route in ROUTES], 15, before_deciding=blind)
    assert episode["contacts"] == 1
    assert episode["clearance_m"] == 0
    assert accounts["failed"].sum() >= 2


def test_a_driver_reacts_to_a_vehicle_only_once_it_comes_out_from_behind_the_building():
    def commands(distance):
        return play([car(ROUTES[0], 380), car(ROUTES[1], distance, control="reference-speed")], 5, evolved=0)[2][:, 0]

    differs = commands(376) != commands(100)
    assert not differs[:15].any()
    assert differs.any()


def test_a_blocked_junction_is_a_deadlock():
    blocker = car(ROUTES[1], 411.5, 0, control="reference-speed")
    episode, accounts, _ = play([car(ROUTES[0], 370), blocker], DEADLOCK_S + 10, evolved=0)
    assert (episode["crossings"], episode["contacts"], episode["deadlocks"]) == (0, 0, 1)
    assert accounts["lost_s"][1] == pytest.approx(DEADLOCK_S)  # it stands for all that follows the warm-up


def test_clearance_is_the_gap_between_opposite_lanes():
    episode, _, _ = play([car(ROUTES[0], 380), car(ROUTES[2], 380)], 12)
    assert episode["clearance_m"] == pytest.approx(3.5 - 1.8, abs=0.02)


def test_a_result_depends_on_its_team_and_seed_alone():
    trial, seeds = Trial(Junction(share=0.6), "kinematic", 10), np.arange(5)
    teams = np.array([Team().genes(), Team().genes() * 1.1])
    together, alone = trial(teams, seeds), trial(teams[1:], seeds[3:4])
    assert {name: values[1, 3] for name, values in together.items()} == {n: v[0, 0] for n, v in alone.items()}
    assert (together["fitness"][0] != together["fitness"][1]).all()


def test_a_scripted_trial_is_the_worlds_own_traffic():
    junction = Junction().but(scenario={"junction_rule": "all-way-stop"})
    found = Trial(junction, "kinematic", 100, scripted=True)([Team().genes()], np.arange(4))
    plain = KinematicWorld(junction.scenario, 4)
    plain.reset(0)
    plain.step(1100)
    assert found["crossings"].sum() == pytest.approx(plain.clocks["crossings"].sum(), rel=0.05)
