#ps1_sysnative
# Runs the step on an attached disc, before WinRM can. The line above is for cloudbase-init.
$ErrorActionPreference = 'Stop'
$candidates = Get-PSDrive -PSProvider FileSystem | ForEach-Object { [IO.Path]::Combine($_.Root, 'kubehatch', 'step') }
$lines = [IO.File]::ReadAllLines(@($candidates | Where-Object { [IO.File]::Exists($_) })[0])
& ([scriptblock]::Create([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($lines[0])))) $lines
