# shellcheck shell=bash
# Prints the node's own account of what is wrong.

troubles
