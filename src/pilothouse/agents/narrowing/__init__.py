"""Which of an agent's tools the model is shown on each turn."""
