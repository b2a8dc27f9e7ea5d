"""Other encoders behind the interface of `Model`, to compare MBay with."""
