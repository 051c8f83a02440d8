"""Oracle, SQL Server and any other database that SQLAlchemy can reach."""
