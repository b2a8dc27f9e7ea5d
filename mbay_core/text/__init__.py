"""Tokens, languages and vocabularies. Private: see `mbay_core` for the public names."""
