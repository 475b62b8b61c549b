"""Where an image lies on the ground, and how much ground a pixel covers."""
