"""Counting, stopping and estimating: pure functions."""
