"""Clustering, topic words, the map. Private: see `mbay_core` for the public names."""
