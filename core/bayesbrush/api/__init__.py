"""The public names, which `bayesbrush` exports."""
