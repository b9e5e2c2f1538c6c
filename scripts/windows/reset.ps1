# Takes this host out of the cluster, if it is this cluster's node of this name. Features, downloads and logs stay.
# Inputs: CLUSTER

Lock-Host
if ((Get-State 'cluster') -ne $In.CLUSTER -or (Get-State 'node') -ne $In.NODE) { return }
Set-State 'phase' 'leaving'

Stop-NodeService 'kubelet'
Remove-NodeService 'kube-proxy'
if ($kubeadm = Get-State 'kubeadm') {
    $socket = 'npipe:////./pipe/containerd-containerd'
    $null = Invoke-Native $kubeadm @('reset', '--force', '--cri-socket', $socket, '--skip-phases', 'preflight,remove-etcd-member')
}
Remove-NodeService 'kubelet'

# kubeadm leaves the network, and kube-proxy its load balancers.
if ($network = Get-State 'network.json') {
    if (Get-ScheduledTask -TaskName 'kubehatch-network' -ErrorAction SilentlyContinue) { Stop-ScheduledTask -TaskName 'kubehatch-network' }
    Remove-BootTask 'kubehatch-network'
    foreach ($list in @(Invoke-Hns 'GET' '/policylists/' | Where-Object { $_ })) { $null = Invoke-Hns 'DELETE' "/policylists/$($list.ID)" }
    Remove-PodNetwork (ConvertFrom-Json -InputObject $network)
}
Remove-Path 'C:/etc/kubernetes', 'C:/var/lib/kubelet/pki', 'C:/var/lib/cni', 'C:/etc/cni/net.d/10-routed.conflist'
$ours = 'patches', 'join.yaml', 'kubeadm', 'kubelet.registration', 'kubelet.running', 'kube-proxy.conf', 'kube-proxy.running'
Remove-Path @($ours + 'network.json', 'network.ready', 'configured', 'phase', 'cluster', 'node' | ForEach-Object { "$StateFolder/$_" })
