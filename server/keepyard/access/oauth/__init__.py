"""The OAuth 2.1 authorization server. `server` loads Authlib, so import that only where it is used."""
