"""Tables of samples and losses, as people save them."""
