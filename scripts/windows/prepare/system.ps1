# Windows' own features and settings.

function Get-FeatureState([string] $Name) { "$((Get-WindowsOptionalFeature -Online -FeatureName $Name).State)" }

function Invoke-Dism([string[]] $Arguments) {
    # 3010: done, once Windows has restarted.
    $null = Invoke-Native 'dism.exe' ($Arguments + '/Online', '/NoRestart', '/Quiet') -Success 0, 3010
}

# True if Windows must restart before they work.
function Enable-Features {
    $boot = Get-BootId
    # The virtual switch is a part of Hyper-V. Its role refuses a VM without nested virtualisation, but DISM does not.
    foreach ($feature in 'Containers', 'Microsoft-Hyper-V') {
        $state = Get-FeatureState $feature
        if ($state -eq 'Enabled') { continue }
        Set-State 'features.boot' $boot
        if ($state -eq 'EnablePending') { continue }
        Show-Progress "enabling the feature $feature"
        Invoke-Dism '/Enable-Feature', "/FeatureName:$feature", '/All'
        if ($feature -eq 'Microsoft-Hyper-V') { Invoke-Dism '/Disable-Feature', '/FeatureName:Microsoft-Hyper-V-Online' }
    }
    (Get-State 'features.boot') -eq $boot
}

# Updates are downloaded, but installed only when an administrator says so, on a drained node.
function Stop-UpdateReboots {
    Set-RegistryNumber 'HKLM\SOFTWARE\Policies\Microsoft\Windows\WindowsUpdate\AU' 'AUOptions' 3
}

function Open-Firewall {
    $rules = @(
        @{ Name = 'kubehatch-kubelet'; Protocol = 'TCP'; LocalPort = '10250' }
        @{ Name = 'kubehatch-kube-proxy'; Protocol = 'TCP'; LocalPort = '10256' }
        @{ Name = 'kubehatch-node-ports-tcp'; Protocol = 'TCP'; LocalPort = '30000-32767' }
        @{ Name = 'kubehatch-node-ports-udp'; Protocol = 'UDP'; LocalPort = '30000-32767' }
    )
    foreach ($rule in $rules) {
        if (Get-NetFirewallRule -Name $rule.Name -ErrorAction SilentlyContinue) { continue }
        $null = New-NetFirewallRule @rule -DisplayName $rule.Name -Direction Inbound -Action Allow -Profile Any
    }
}
