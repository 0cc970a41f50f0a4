"""Many vehicles that share a junction, each with its own controller and only its own perception."""
