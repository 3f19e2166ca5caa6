"""What recorded samples say.

`grading` reads and grades them. `metrics`, `replaying` and `tuning` work out what `eval`, `replay` and `tune` give, and
`report` shows it.
"""
