# Leaves one WinRM listener, for HTTPS with the stack's certificate. Runs as SYSTEM, until it has succeeded once.

$ErrorActionPreference = 'Stop'
Set-StrictMode -Version 1
. "$PSScriptRoot/base.ps1"
. "$PSScriptRoot/services.ps1"

# After the user data, cloudbase-init puts a self-signed listener in place of any other, and turns Basic logins on.
if (-not (Wait-Until 1800 { -not (Test-Running 'cloudbase-init') })) { exit 1 }

Start-Service -Name 'WinRM'
$listeners = 'winrm/config/Listener'
foreach ($listener in @(Get-WSManInstance -ResourceURI $listeners -Enumerate)) {
    Remove-WSManInstance -ResourceURI $listeners -SelectorSet @{ Address = $listener.Address; Transport = $listener.Transport }
}
$null = Set-WSManInstance -ResourceURI 'winrm/config/service/auth' -ValueSet @{ Basic = 'false' }
$certificate = @{ CertificateThumbprint = Get-State 'winrm.thumbprint' }
$null = New-WSManInstance -ResourceURI $listeners -SelectorSet @{ Address = '*'; Transport = 'HTTPS' } -ValueSet $certificate
Remove-BootTask 'kubehatch-winrm'
