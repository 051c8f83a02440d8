"""Makes suites from something else: arguments, two schemas, or a profile."""
