"""Pictures of a world: a 3D chase view, a view from above, pybullet's window, and animations of them."""
