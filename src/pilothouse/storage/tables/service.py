"""What the server keeps about conversations: scenes, hand-offs and uploads."""
