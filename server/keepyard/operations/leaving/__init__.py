"""Deleting a vault, a team or an account, and taking one's data along."""
