"""Writes answers into a copy of a Word or Excel form. Only the places for answers change."""
