"""Telling people: what is news, and getting it to Slack and to other services."""
