"""Jobs: the rules for their states, and running them."""
