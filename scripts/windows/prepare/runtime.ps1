# containerd and the image that every pod needs.

function Set-ServiceEnvironment([string] $Name, [string[]] $Settings) {
    $key = "HKLM:\SYSTEM\CurrentControlSet\Services\$Name"
    if ($Settings) {
        # The proxy's address may hold a password, and every user may read a service's key.
        Protect-Item $key
        $null = New-ItemProperty -Path $key -Name 'Environment' -PropertyType MultiString -Value $Settings -Force
    } else {
        Remove-ItemProperty -Path $key -Name 'Environment' -ErrorAction SilentlyContinue
    }
}

function Start-Containerd {
    Remove-Path "$StateFolder/certs.d"
    Install-Files
    Set-NodeService 'containerd' $In.CONTAINERD
    Set-ServiceEnvironment 'containerd' $In.PROXY
    $inputs = "$($In.CONTAINERD) $($In.PROXY) $(Get-State 'containerd.toml')"
    Confirm-NodeService 'containerd' $inputs { Test-Native $In.CTR @('--connect-timeout', '1s', 'version') }
    if ((Invoke-Native $In.CTR @('plugins', 'ls')) -match 'cri.* error') {
        throw "containerd's CRI did not load:`n$(Get-LogTail 'containerd')"
    }
    # Containers outlive a restart, but Windows stops the kubelet with the service on which it depends.
    if ((Get-State 'phase') -eq 'joined') { Start-Service -Name 'kubelet' }
}

function Test-PauseImage {
    $check = '--namespace', 'k8s.io', '--connect-timeout', '5s', 'images', 'check', '--quiet'
    try { $In.PAUSE_IMAGE -in ((Invoke-Native $In.CTR $check) -split '\s+') } catch { $false }
}

function Get-PauseImage {
    if (Test-PauseImage) { return }
    $images, $archive = @('--namespace', 'k8s.io', 'images'), "$Inbox/$($In.PAUSE_IMAGE.Replace('/', '+').Replace(':', '='))"
    if ([IO.File]::Exists($archive)) {
        Show-Progress "importing $($In.PAUSE_IMAGE)"
        $null = Wait-Native (Start-Native $In.CTR ($images + 'import', '--local', $archive)) "cannot import $($In.PAUSE_IMAGE)"
        return
    }
    Show-Progress "pulling $($In.PAUSE_IMAGE)"
    $job = Start-Native $In.CTR ($images + 'pull', '--local', '--hosts-dir', "$StateFolder/certs.d", $In.PAUSE_IMAGE)
    $null = Wait-Native $job "cannot pull $($In.PAUSE_IMAGE)"
}
