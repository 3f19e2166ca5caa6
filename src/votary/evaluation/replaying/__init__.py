"""Strategies on recorded samples."""
