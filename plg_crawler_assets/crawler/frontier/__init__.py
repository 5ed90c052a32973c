"""The frontier: links wait in a ledger, and a broker deals them to a fixed pool of workers."""
