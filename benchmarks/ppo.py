"""PPO, trained on kinematic physics by examples/train_ppo.py, on unseen episodes of both physics.

python benchmarks/ppo.py [Highway|Intersection] [SEED]
"""

import runpy
import sys
import time
from pathlib import Path

from figures import figure

from roadbed.envs.rl.policies import evaluate

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "train_ppo.py"))
EPISODES = 500


def transfer(road, seed):
    env_id, steps = f"roadbed/{road}-v0", EXAMPLE["STEPS"][road]

    def tested(policy, physics):
        return evaluate(policy, env_id, EPISODES, EXAMPLE["UNSEEN"], physics=physics)

    blind = tested("blind", "kinematic")  # which also compiles, before the clock starts
    start, cpu = time.perf_counter(), time.process_time()
    policy = EXAMPLE["train"](env_id, steps, seed)
    figure(f"{road}: training for {steps:,} steps", time.perf_counter() - start, "s", at_most=300)
    figure(f"{road}: its processor time", time.process_time() - cpu, "s")

    cheap, physical, scripted = tested(policy, "kinematic"), tested(policy, "bullet"), tested("scripted", "bullet")
    figure(f"{road}: PPO reaches the goal, Bullet", 100 * physical.success, "%", at_least=95)
    figure(f"{road}: PPO reaches the goal, kinematic", 100 * cheap.success, "%")
    figure(f"{road}: the difference", 100 * abs(cheap.success - physical.success), "points", at_most=3)
    figure(f"{road}: PPO's mean speed, Bullet", physical.mean_speed, "m/s")
    figure(f"{road}: over the scripted driver's", 100 * physical.mean_speed / scripted.mean_speed, "%", at_least=90)
    figure(f"{road}: the scripted driver reaches the goal, Bullet", 100 * scripted.success, "%")
    figure(f"{road}: a driver who heeds no traffic does, kinematic", 100 * blind.success, "%")


if __name__ == "__main__":
    for road in sys.argv[1:2] or EXAMPLE["STEPS"]:
        transfer(road, int(sys.argv[2]) if len(sys.argv) > 2 else 0)
