"""The web app. Each module lists its Litestar `HANDLERS`."""
