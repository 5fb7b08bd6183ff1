"""Training: one loss, two optimisers and one loop, the same for every engine."""
