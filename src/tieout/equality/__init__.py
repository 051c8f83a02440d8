"""The one definition of when two values are equal."""
