"""Turns an untrusted note into HTML."""
