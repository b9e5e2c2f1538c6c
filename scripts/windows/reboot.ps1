# Restarts Windows, unless it has restarted since the boot BOOT. Prints `up` once it has, and has finished starting.
# Inputs: BOOT

if ((Get-BootId) -eq $In.BOOT) {
    # 1115: a shutdown is under way. 1190: one is scheduled.
    $null = Invoke-Native 'shutdown.exe' @('/r', '/t', '2', '/d', 'p:2:4', '/c', 'kubehatch enabled features') -Success 0, 1115, 1190
} elseif (Test-Path -Path 'HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion\Winlogon\AutoLogonChecked') {
    # WinRM answers while features are still being configured. This key appears only with the logon screen.
    'up'
}
