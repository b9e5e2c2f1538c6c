# Runs as SYSTEM at every boot: the host endpoint and the routes do not outlive one. It leaves its verdict in the state.

$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
Set-StrictMode -Version 1
. "$PSScriptRoot/base.ps1"
. "$PSScriptRoot/network.ps1"

function Show-Progress([string] $Text) {
    [IO.File]::AppendAllText("$LogFolder/network.log", "$([DateTime]::UtcNow.ToString('s')) $Text`n")
}

$plan = ConvertFrom-Json -InputObject (Get-State 'network.json')
# Early in a boot, HNS is not ready and the adapters have no addresses.
$succeeded = Wait-Until 600 {
    try {
        Confirm-PodNetwork $plan
        Confirm-HostEndpoint $plan
        Confirm-Routes $plan
        $true
    } catch {
        Show-Progress $_.Exception.Message
        $false
    }
}
if (-not $succeeded) { exit 1 }
Set-State 'network.ready' (Get-BootId)
