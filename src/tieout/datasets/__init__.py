"""From a dataset's name to rows that SQL can be asked about."""
