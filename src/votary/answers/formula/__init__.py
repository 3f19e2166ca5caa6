"""From written mathematics to a value that can be compared: notation, tokens, parser, meaning, matching."""
