"""Labels and outlines made in other programs."""
