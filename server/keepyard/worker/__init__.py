"""Work that is done between requests."""
