"""Images, their channels and calibration, samples, and the ids in a map."""
