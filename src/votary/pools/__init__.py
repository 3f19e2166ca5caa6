"""Question files, run logs and other recorded samples."""
