"""Figures as tables, as CSV and Markdown, and as one HTML file that opens offline."""
