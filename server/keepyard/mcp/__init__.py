"""The Model Context Protocol adapter."""
