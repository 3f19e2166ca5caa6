"""One question in progress: its draws, its budget and its trace."""
