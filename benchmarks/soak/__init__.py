"""The production instance under steady change and two outages."""
