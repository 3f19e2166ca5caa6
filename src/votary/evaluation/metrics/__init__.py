"""From graded questions to the figures of `eval`, what they mean, and how two files compare."""
