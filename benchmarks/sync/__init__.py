"""The sender beside a bare client, the original commands' way, and dlt."""
