"""A text that the hub knows under a prefix of a workspace map gains no workspace by turning up under a shorter one.

A listing recognises the text by its bytes, and a run by its words. What it would gain waits for approval.
"""
