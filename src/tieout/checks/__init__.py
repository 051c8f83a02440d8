"""One package for each kind of check. Each has `run(spec, context)`, and none imports another."""
