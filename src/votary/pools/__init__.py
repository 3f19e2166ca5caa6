"""Question files, run logs and other recorded samples.

`files` gives bytes and lines, and `records` rows and objects. `questions` and `importers` make sense of those, by the
field names in `names`. `runlog` and `writer` keep votary's own log.
"""
