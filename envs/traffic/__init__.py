"""Recorded traffic, real or simulated, as a host vehicle meets it."""
