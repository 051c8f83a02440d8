"""tieout inside other tools. Each module imports its tool, so nothing else in tieout imports them."""
