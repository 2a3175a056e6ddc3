"""The spaces in which arrays live, and copies between them."""
