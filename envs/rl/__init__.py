"""Gymnasium environments, their vector forms, and adapters for Stable-Baselines3 and PettingZoo."""
