"""Text to named values: the writer's own text, errors, features and signals. Needs no model."""
