# A host's membership: whose it is, and what joining and reconfiguring share.
# Inputs: CLUSTER, KUBELET_FOLDER
# Lists:  KUBELET (its command)

$KubeletKubeconfig = 'C:/etc/kubernetes/kubelet.conf'

function Assert-OwnHost {
    $owner = Get-State 'cluster'
    if ($owner -and $owner -ne $In.CLUSTER) {
        throw "this host belongs to another kubehatch cluster ($owner); nothing was changed"
    } elseif (-not $owner -and [IO.File]::Exists($KubeletKubeconfig)) {
        throw 'this host is in a cluster that this stack did not make; nothing was changed. `kubeadm reset` frees it'
    } elseif ($owner -and (Get-State 'node') -ne $In.NODE) {
        throw "this host is already the node $(Get-State 'node') of this cluster; nothing was changed"
    }
}

# From here until the phase is `joined`, the next run takes the host for half-joined and resets it.
function Register-Host {
    Assert-OwnHost
    if ((Get-State 'phase') -in 'joining', 'joined') { return }
    Set-State 'node' $In.NODE
    Set-State 'cluster' $In.CLUSTER
    Set-State 'phase' 'joining'
}

function Invoke-Kubeadm([string[]] $Arguments) {
    Show-Progress "kubeadm $($Arguments[0])"
    # Its preflight checks look for the kubelet on PATH.
    $env:PATH = "$([IO.Path]::GetFullPath($In.KUBELET_FOLDER))$([IO.Path]::PathSeparator)$env:PATH"
    try { $null = Invoke-Native (Get-State 'kubeadm') $Arguments }
    catch { throw ("$_`n$(Get-Troubles)" -creplace '\b([a-z0-9]{6})\.[a-z0-9]{16}\b', '$1.[hidden]') }
}

function Set-KubeletService {
    Set-NodeService 'kubelet' ($In.KUBELET + @((Get-State 'kubelet.registration') -split "`n" -ne '')) 'containerd'
}

function Get-KubeletInputs { "$($In.KUBELET) $(Read-Text 'C:/var/lib/kubelet/config.yaml')" }

function Get-Troubles {
    $parts = foreach ($name in 'network', 'containerd', 'kube-proxy', 'kubelet') {
        if ($tail = Get-LogTail $name 6) { "${name}:`n$tail" }
    }
    @($parts) -join "`n"
}
