"""One shared memory for every AI coding client."""

__version__ = "1.1.0"
