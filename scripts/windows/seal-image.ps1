# Turns a fresh installation into an image: cloudbase-init, then Sysprep. Reports on the serial port, and powers off.
# Inputs: INSTALLER (its path on the disc)

try {
    $installer = Get-PSDrive -PSProvider FileSystem | ForEach-Object { [IO.Path]::Combine($_.Root, $In.INSTALLER) } |
        Where-Object { [IO.File]::Exists($_) } | Select-Object -First 1
    $options = '/qn', '/norestart', 'RUN_SERVICE_AS_LOCAL_SYSTEM=1'
    $null = Invoke-Native 'msiexec.exe' (@('/i', [IO.Path]::GetFullPath($installer)) + $options) -Success 0, 3010
    Install-Files
    # The VM's clock is in UTC, whatever time zone somebody sets later.
    Set-RegistryNumber 'HKLM\SYSTEM\CurrentControlSet\Control\TimeZoneInformation' 'RealTimeIsUniversal' 1

    $sysprep = "$env:SystemRoot/System32/Sysprep"
    # Sysprep reads its own command line, and takes no space in a path.
    $answers = [IO.Path]::GetFullPath("$sysprep/cloudbase-init.xml")
    [IO.File]::Copy('C:/Program Files/Cloudbase Solutions/Cloudbase-Init/conf/Unattend.xml', $answers, $true)
    $null = Invoke-Native "$sysprep/sysprep.exe" @('/generalize', '/oobe', '/quit', '/quiet', "/unattend:$answers")
    # Its exit code does not tell.
    if (-not [IO.File]::Exists("$sysprep/Sysprep_succeeded.tag")) {
        throw "Sysprep failed: $(Select-LastLines (Read-Text "$sysprep/Panther/setuperr.log") 5)"
    }
    $verdict = 'sealed'
} catch { $verdict = "failed: $_" }

$report = [IO.Path]::GetFullPath("$env:SystemRoot/Temp/verdict.txt")
Save-Text $report "`nkubehatch: $verdict`n"
try { $null = Invoke-Native 'cmd.exe' @('/c', 'copy', $report, 'COM1') }
finally { $null = Invoke-Native 'shutdown.exe' @('/s', '/t', '0', '/f') }
