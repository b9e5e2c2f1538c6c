"""Everything that runs on a node, as package data."""
