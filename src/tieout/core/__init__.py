"""What every layer shares: errors, types, units, results and privacy."""
