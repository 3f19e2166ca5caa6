"""From short phrases to words that can be compared."""
