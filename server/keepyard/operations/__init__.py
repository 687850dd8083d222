"""Use cases, one typed function each, and the one `call` that runs them."""
