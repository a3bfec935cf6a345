"""What readers asked, and questions made from the corpus to test search with."""
