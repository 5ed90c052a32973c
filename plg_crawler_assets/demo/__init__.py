"""The sample wishlist, and the sample shop that it is crawled from."""
