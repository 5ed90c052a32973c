"""What earlier releases promised and stored. docs/how-to/contribute.md says how to record one."""
