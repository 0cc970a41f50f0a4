"""The two-vehicle crossing problem."""
