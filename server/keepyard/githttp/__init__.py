"""Git over HTTP. Each module lists its Litestar `HANDLERS`."""
