"""Arrays, caches, threads and boxes: plumbing that knows nothing of classification."""
