"""A vault on disk, and the one gate through which its content changes."""
