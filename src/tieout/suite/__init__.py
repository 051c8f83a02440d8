"""The suite: YAML with line numbers, its variables, and a model of each part."""
