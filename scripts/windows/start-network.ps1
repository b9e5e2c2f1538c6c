# Brings up the `routed` pod network, now and at every boot. The connection drops when the virtual switch appears.
# Inputs: CLUSTER

Lock-Host
Register-Host
Install-Files

$boot = Get-BootId
if ((Get-State 'network.ready') -eq $boot) { return }
Show-Progress 'starting the pod network'
Start-BootTask 'kubehatch-network'
if (-not (Wait-Until ((Get-SecondsLeft) * 0.8) { (Get-State 'network.ready') -eq $boot })) {
    throw "the pod network did not come up:`n$(Get-LogTail 'network' 3)"
}
