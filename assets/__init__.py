"""Data only: vehicles, roads and studies."""
