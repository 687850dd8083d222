"""Erasing content from history, and keeping credentials out of it."""
