"""An OpenAI-compatible endpoint that votes."""
