"""Data and protocols that every other layer shares."""
