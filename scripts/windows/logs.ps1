# Prints the node's own account of what is wrong.

Get-Troubles
