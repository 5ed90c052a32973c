"""Dagster assets that keep a shop-analytics wishlist in step with a crawler."""
