"""The console's tables and the ledger beside them: all of the pipeline's SQL."""
