"""Callers who bring a JWT from an identity provider."""
