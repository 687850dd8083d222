"""The only user of the database engine and its tables. Each module holds some tables and their queries."""
