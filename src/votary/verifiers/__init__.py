"""Ways to score a response: a function, unit tests, a judge, a reward model."""
