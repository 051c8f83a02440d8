"""What earlier runs found: counts and metrics, never cell values. The one place that writes to a database."""
