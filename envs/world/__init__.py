"""Roads, vehicles, drivers, and the physics that moves them."""
