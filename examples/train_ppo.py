"""Train PPO on kinematic physics, and test it on Bullet. Needs `pip install "roadbed[sb3]"`.

python examples/train_ppo.py [Highway|Intersection] [STEPS]
"""

import sys

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import roadbed.envs  # noqa: F401  (registers the environments)
from roadbed.envs.rl.policies import evaluate
from roadbed.envs.rl.sb3 import make_vec_env

STEPS = {"Highway": 3_000_000, "Intersection": 8_000_000}
UNSEEN = 10**9  # the first seed of the test; training starts from seeds near 0, and draws the rest from 2**63


def train(env_id, steps, seed=0):
    """A trained policy: a function from observations to actions."""
    torch.set_num_threads(1)  # the network is too small to gain from more
    envs = VecNormalize(make_vec_env(env_id, 256, physics="kinematic"), clip_obs=5.0, gamma=0.99)
    model = PPO(
        "MlpPolicy",
        envs,
        n_steps=64,
        batch_size=1024,
        n_epochs=4,
        gamma=0.99,
        gae_lambda=0.9,
        ent_coef=0.01,  # without it, exploration dies out and the policy learns to stand still
        learning_rate=lambda remaining: 1.5e-3 * remaining,
        policy_kwargs={"log_std_init": -0.7, "activation_fn": torch.nn.ReLU},
        seed=seed,
        device="cpu",
    ).learn(steps)
    envs.close()
    return lambda observations: model.predict(envs.normalize_obs(observations), deterministic=True)[0]


if __name__ == "__main__":
    road = sys.argv[1] if len(sys.argv) > 1 else "Highway"
    env_id = f"roadbed/{road}-v0"
    policy = train(env_id, int(sys.argv[2]) if len(sys.argv) > 2 else STEPS[road])
    for physics in ("kinematic", "bullet"):
        print(f"PPO, {physics}: {evaluate(policy, env_id, 200, UNSEEN, physics=physics)}")
    print(f"Scripted, bullet: {evaluate('scripted', env_id, 200, UNSEEN, physics='bullet')}")
