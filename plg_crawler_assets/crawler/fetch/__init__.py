"""Fetching politely and within limits, one policy a file. Knows no job and no database."""
