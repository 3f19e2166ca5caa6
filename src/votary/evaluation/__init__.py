"""What recorded samples say: scores, comparisons and reports."""
