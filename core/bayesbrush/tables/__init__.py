"""The tables of measurements, each defined once."""
