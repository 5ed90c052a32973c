"""The sources file: which malls there are, where their pages are, and what to read from them."""
