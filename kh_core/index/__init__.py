"""Records, and the generations that index them."""
