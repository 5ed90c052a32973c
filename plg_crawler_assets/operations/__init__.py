"""What operators do. The command line and Dagster both call these."""
