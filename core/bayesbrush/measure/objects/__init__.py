"""Objects in a class map: finding, splitting, correcting and measuring them, a tile at a time, in 2D or 3D."""
