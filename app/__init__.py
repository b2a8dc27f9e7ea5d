"""The dashboard. Private: `mbay app` is the public part."""
