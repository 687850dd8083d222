"""Branches, mirrors, and serving a plain folder."""
