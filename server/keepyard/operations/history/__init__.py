"""What changed in a vault and who changed it, and taking changes back."""
