"""The table of mail."""
