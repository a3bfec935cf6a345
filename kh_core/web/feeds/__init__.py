"""Feeds: polling them, parsing them, and telling their entries apart."""
