# Gives the kubelet the plan's version, flags and configuration. It restarts only if one of them changed.
# Inputs: CLUSTER, STAMP, and those of lib/member.ps1

Lock-Host
Assert-OwnHost
Set-State 'configured' 'changing'
Install-Files
Invoke-Kubeadm 'upgrade', 'node', 'phase', 'kubelet-config', '--patches', "$StateFolder/patches"
Remove-Path 'C:/etc/kubernetes/tmp'
Set-KubeletService
Confirm-NodeService 'kubelet' (Get-KubeletInputs) { Test-Health 10248 }
Set-State 'configured' $In.STAMP
