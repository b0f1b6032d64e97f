"""From recorded drives to a model's own tables."""
