"""Measurements of Knowledge Hub, alone and against the tools that a user would pick instead."""
