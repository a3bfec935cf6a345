"""All of Knowledge Hub's logic, as plain Python."""
