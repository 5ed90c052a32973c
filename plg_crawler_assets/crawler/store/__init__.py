"""The crawler's database, and its only SQL."""
