"""From samples and settings to a fitted model."""
