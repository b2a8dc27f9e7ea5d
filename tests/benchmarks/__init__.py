"""Commands that repeat the figures in the docs."""
