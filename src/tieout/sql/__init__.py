"""SQL as text: what differs between databases, and how users' own SQL is embedded. No drivers."""
