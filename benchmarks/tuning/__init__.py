"""From rated runs to a tuned model: `prepare` exports the data, and `train` gives it to TRL."""
