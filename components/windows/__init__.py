"""Windows workers."""
