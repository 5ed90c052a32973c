"""The frontier: links wait in a queue, and a broker deals them to a fixed pool of workers."""
