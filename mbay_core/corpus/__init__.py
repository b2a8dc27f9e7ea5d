"""Files to documents and parallel text. Private: see `mbay_core` for the public names."""
