"""Files of any type, as bytes, and a whole vault as a zip."""
