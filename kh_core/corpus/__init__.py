"""What operators ask of the corpus and change in it by hand."""
