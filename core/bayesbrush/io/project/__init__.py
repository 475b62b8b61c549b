"""The project file, and the images that it refers to."""
