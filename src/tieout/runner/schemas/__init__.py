"""Turns a compare of two schemas into a check for each table, and gathers what holds for those checks together."""
