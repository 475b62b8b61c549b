"""What a model sees of a pixel. Each kind of feature names its columns and its halo."""
