# Restarts the kubelet, which then registers its Node if that is missing.

Lock-Host
Stop-NodeService 'kubelet'
Start-Service -Name 'kubelet'
if (Get-NodeService 'kube-proxy') { Start-Service -Name 'kube-proxy' }
