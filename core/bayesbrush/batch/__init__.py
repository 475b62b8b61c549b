"""One classifier run over many files, here or on a cluster."""
