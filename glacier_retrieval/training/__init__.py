"""Fragment labels, losses and the training loop. Needs packed arrays only."""
