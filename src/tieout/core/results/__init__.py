"""Results are plain data. Every output is a function of them, and their fields are the JSON's keys."""
