"""Running a folder of images, and reviewing its results."""
