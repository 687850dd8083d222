"""What the HTTP adapters share: the edge that every request crosses, authentication and error replies."""
