"""Jobs: taking them in, scheduling them and running them."""
