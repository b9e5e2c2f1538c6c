"""Windows cannot run in the lab. This is the nearest thing: WinRM, real PowerShell, and shims for the rest."""
