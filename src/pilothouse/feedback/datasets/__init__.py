"""Training data, from rated runs."""
