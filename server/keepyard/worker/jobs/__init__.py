"""Background jobs. Each module lists its `JOBS`."""
