"""From fetched bytes to documents, links and records. No I/O."""
