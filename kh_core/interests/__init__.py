"""What each workspace cares about: scoring documents against it, marks, verdicts, and what is new."""
