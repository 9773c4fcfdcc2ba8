"""The parts of the simulated building: its plan, its looks, and the camera that draws it."""
