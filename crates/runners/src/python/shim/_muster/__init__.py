"""The part of muster that lives in a Python test process. It needs only the standard library."""
