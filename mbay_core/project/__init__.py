"""Saved work and background jobs. Private: see `mbay_core` for the public names."""
