# Brings up the `routed` pod network, now and at every boot. The connection drops when the virtual switch appears.
# Inputs: CLUSTER

Lock-Host
Register-Host
Install-Files
foreach ($name in 'lib/base.ps1', 'lib/network.ps1', 'start-network/task.ps1') {
    Save-Text "$ProgramFolder/network/$([IO.Path]::GetFileName($name))" $Scripts[$name]
}

$boot = Get-BootId
if ((Get-State 'network.ready') -eq $boot) { return }
Show-Progress 'starting the pod network'
Start-BootTask 'kubehatch-network' "$ProgramFolder/network/task.ps1"
if (-not (Wait-Until ((Get-SecondsLeft) * 0.8) { [IO.File]::Exists("$StateFolder/network.ready") -and (Get-State 'network.ready') -eq $boot })) {
    throw "the pod network did not come up:`n$(Get-LogTail 'network' 3)"
}
