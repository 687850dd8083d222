"""Modules that make files other than notes searchable. Each registers a `parts.reader`."""
