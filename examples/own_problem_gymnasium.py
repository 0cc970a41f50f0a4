"""Evolve a linear policy for CartPole, with short episodes as the cheap tier."""

from roadbed.evolution import NetworkPolicy, custom_study, evolve, policy_tier

policy = NetworkPolicy("CartPole-v1")
short = policy_tier("CartPole-v1", policy, name="short", max_steps=60, cost=0.001)
whole = policy_tier("CartPole-v1", policy, name="whole", cases=2, cost=0.01)
run = evolve(custom_study(policy.genome, [short, whole], budget=1500))
print(run.result["validation"]["whole"])
