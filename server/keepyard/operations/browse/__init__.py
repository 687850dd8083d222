"""Ways for a person to look around a vault."""
