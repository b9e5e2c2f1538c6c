# Windows' own features and settings.

function Invoke-Dism([string[]] $Arguments, [int[]] $AlsoFine = @()) {
    # 3010: done, once Windows has restarted.
    $null = Invoke-Native 'dism.exe' (@('/Online') + $Arguments + '/NoRestart', '/Quiet') -Success (@(0, 3010) + $AlsoFine)
}

# True if it enabled the feature. DISM may call one enabled that works only after a restart, so the boot is noted.
function Enable-Feature([string] $Name) {
    $state = "$((Get-WindowsOptionalFeature -Online -FeatureName $Name).State)"
    if ($state -ne 'Enabled') { Set-State 'features.boot' (Get-BootId) }
    if ($state -in 'Enabled', 'EnablePending') { return $false }
    Show-Progress "enabling the feature $Name"
    Invoke-Dism '/Enable-Feature', "/FeatureName:$Name", '/All'
    $true
}

# True if Windows must restart before they work. Once they do, no later change restarts it.
function Enable-Features {
    if (Get-State 'features') { return $false }
    $null = Enable-Feature 'Containers'
    # The virtual switch is a part of Hyper-V. Its role refuses a VM without nested virtualisation, but DISM does not.
    if (-not (Get-State 'features.switch') -and (Enable-Feature 'Microsoft-Hyper-V')) {
        # 0x800F080C: this release has no such feature.
        Invoke-Dism '/Disable-Feature', '/FeatureName:Microsoft-Hyper-V-Online' -AlsoFine 0x800F080C
    }
    Set-State 'features.switch' 'enabled'
    if ((Get-State 'features.boot') -eq (Get-BootId)) { return $true }
    Set-State 'features' 'enabled'
    $false
}

# Updates are downloaded, but installed only when an administrator says so, on a drained node.
function Stop-UpdateReboots {
    Set-RegistryNumber 'HKLM\SOFTWARE\Policies\Microsoft\Windows\WindowsUpdate\AU' 'AUOptions' 3
}

# DNS_SERVERS may be missing. Then the host's own return, if they were ever replaced.
function Use-NameServers {
    $own = Get-State 'dns.own'
    if (-not $In.DNS_SERVERS -and -not $own) { return }
    $index = (Find-Address $In.ADDRESS).InterfaceIndex
    if (-not $In.DNS_SERVERS) {
        Set-DnsClientServerAddress -InterfaceIndex $index -ServerAddresses ($own -split ' ')
        Remove-Path "$StateFolder/dns.own"
        return
    }
    if (-not $own) { Set-State 'dns.own' "$((Get-DnsClientServerAddress -InterfaceIndex $index -AddressFamily IPv4).ServerAddresses)" }
    Set-DnsClientServerAddress -InterfaceIndex $index -ServerAddresses $In.DNS_SERVERS
}

# TIME_SERVERS may be missing. Then Windows asks its domain or its usual server again.
function Use-TimeServers {
    if ("$($In.TIME_SERVERS)" -eq (Get-State 'time.servers')) { return }
    $peers, $source = 'time.windows.com', 'ALL'
    if ($In.TIME_SERVERS) { $peers, $source = "$($In.TIME_SERVERS)", 'MANUAL' }
    # 0x80070426: the service is stopped. It reads the settings as it starts.
    $null = Invoke-Native 'w32tm.exe' @('/config', "/manualpeerlist:$peers", "/syncfromflags:$source", '/update') -Success 0, 0x80070426
    Set-State 'time.servers' "$($In.TIME_SERVERS)"
}

function Open-Firewall {
    Open-Port 'kubehatch-kubelet' 'TCP' '10250'
    Open-Port 'kubehatch-kube-proxy' 'TCP' '10256'
    Open-Port 'kubehatch-node-ports-tcp' 'TCP' '30000-32767'
    Open-Port 'kubehatch-node-ports-udp' 'UDP' '30000-32767'
}
