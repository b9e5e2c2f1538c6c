"""The resources that make hosts into a cluster. They are thin: the work is in `operations`."""
