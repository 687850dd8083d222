"""The route table. Each module lists its `ROUTES`, and any other Litestar `HANDLERS` that it has."""
