# Runs kube-proxy with the plan's version and the node's current token. It restarts only if one of them changed.
# Inputs: CLUSTER
# Lists:  COMMAND

Lock-Host
Assert-OwnHost
Install-Files
Set-NodeService 'kube-proxy' $In.COMMAND 'hns'
Confirm-NodeService 'kube-proxy' "$($In.COMMAND) $(Get-State 'kube-proxy.conf')" { Test-Health 10256 }
