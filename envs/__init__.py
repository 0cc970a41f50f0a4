"""What is simulated and measured. Nothing here imports `roadbed.evolution`.

Importing this package registers the Gymnasium environments. Their code loads only when one is made.
"""

from gymnasium import register

for _name, _code, _defaults in (
    ("Highway", "driving:Driving", {"road": "highway"}),
    ("Intersection", "driving:Driving", {"road": "intersection"}),
    ("Crossing", "crossing:Crossing", {}),
    ("SensorPlacement", "placement:Placement", {}),
):
    register(
        f"roadbed/{_name}-v0",
        entry_point=f"roadbed.envs.rl.{_code}Env",
        vector_entry_point=f"roadbed.envs.rl.{_code}VectorEnv",
        kwargs=_defaults,
    )
