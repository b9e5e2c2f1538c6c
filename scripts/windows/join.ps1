# Joins this host to the cluster. The token is in JOIN_CONFIGURATION, which is on disk only while kubeadm runs.
# Inputs: CLUSTER, STAMP, JOIN_CONFIGURATION, and those of lib/member.ps1
# Lists:  REGISTRATION (kubelet flags)

Lock-Host
Register-Host
if ((Get-State 'phase') -eq 'joined') { return }
New-PrivateFolder 'C:/etc/kubernetes', 'C:/var/lib/kubelet/pki'
$null = [IO.Directory]::CreateDirectory('C:/etc/kubernetes/manifests')
Install-Files
Set-State 'kubelet.registration' ($In.REGISTRATION -join "`n")
Set-KubeletService

# A run that lost its connection, or its power, may have come this far already.
if (-not [IO.File]::Exists($KubeletKubeconfig)) {
    $withToken = "$StateFolder/join.yaml", 'C:/etc/kubernetes/bootstrap-kubelet.conf'
    Stop-NodeService 'kubelet'
    Remove-Path ($withToken + 'C:/etc/kubernetes/pki/ca.crt')
    try {
        Save-Text $withToken[0] $In.JOIN_CONFIGURATION
        Invoke-Kubeadm 'join', '--config', $withToken[0]
    } finally { Remove-Path $withToken }
    Set-State 'kubelet.running' (Get-Digest (Get-KubeletInputs))
}
Confirm-NodeService 'kubelet' (Get-KubeletInputs) { Test-Health 10248 }
Set-State 'configured' $In.STAMP
Set-State 'phase' 'joined'
