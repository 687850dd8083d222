"""Users, vaults, grants and tokens."""
