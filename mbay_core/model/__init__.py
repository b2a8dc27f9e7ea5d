"""The MBay model as the paper has it: its parameters, its bound, and inference."""
