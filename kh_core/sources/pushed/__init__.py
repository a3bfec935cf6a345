"""Documents that users' programs supply, by pushing them or by yielding them from a function."""
