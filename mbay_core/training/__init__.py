"""Making MBay models: from parallel text, from a teacher, and the starter."""
