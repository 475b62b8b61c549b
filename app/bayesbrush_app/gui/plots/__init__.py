"""The tabs below the image, which show the model itself."""
