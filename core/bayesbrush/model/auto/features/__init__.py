"""What `auto` measures around each pixel."""
