"""Drive your own vehicle on your own road with the scripted driver, and save the drive as own-road.webp."""

from pathlib import Path

import gymnasium as gym

import roadbed.envs  # noqa: F401  (registers the environments)
from roadbed.envs.rl.policies import scripted
from roadbed.envs.views import write_animation

here = Path(__file__).parent
env = gym.make(
    "roadbed/Intersection-v0",
    road=here / "roads" / "t-junction.toml",
    host=here / "vehicles" / "minibus.toml",
    render_mode="rgb_array",
)
policy = scripted(env)
observation, info = env.reset(seed=0)
frames, terminated, truncated = [env.render()], False, False
while not (terminated or truncated):
    observation, reward, terminated, truncated, info = env.step(policy(observation))
    frames.append(env.render())
env.close()
write_animation(frames, "own-road.webp", fps=env.metadata["render_fps"])
print(f"Reached the goal: {info['is_success']}, after {info['distance']:.0f} m")
