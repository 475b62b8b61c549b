"""Working in a stack: its sliders and its sections."""
