"""Digests: reading them, writing them as text and as Atom, and sending each one once."""
