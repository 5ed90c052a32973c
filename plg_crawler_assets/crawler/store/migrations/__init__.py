"""Alembic's scripts for the crawler's tables."""
