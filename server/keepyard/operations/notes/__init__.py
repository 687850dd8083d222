"""Reading, writing and finding the notes of one vault."""
