"""What is simulated and measured. Nothing here imports `roadbed.evolution`.

Importing this package registers the Gymnasium environments. Their code loads only when one is made.
"""

from gymnasium import register

for _name, _road in (("Highway", "highway"), ("Intersection", "intersection")):
    register(
        f"roadbed/{_name}-v0",
        entry_point="roadbed.envs.rl.driving:DrivingEnv",
        vector_entry_point="roadbed.envs.rl.driving:DrivingVectorEnv",
        kwargs={"road": _road},
    )
