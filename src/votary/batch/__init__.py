"""Many questions into one run log."""
