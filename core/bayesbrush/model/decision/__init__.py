"""From likelihoods to actions: priors, smoothing and the loss matrix."""
