"""Finding, naming and editing topics."""
