"""The catalog: what kh.yaml says, validated and versioned."""
