"""Runs child programs within limits, and under bubblewrap where they must be kept from the server."""
