"""How well a text matches an interest. A feed's `keep` and the `interests` package both score by this."""
