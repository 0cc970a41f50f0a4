"""Sensors, layouts, the detection model and the five sensor tests."""
