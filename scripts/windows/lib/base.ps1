# What every script needs, whether it is a step or a task on the node. Its caller sets $Deadline.
# Paths have forward slashes, which Windows takes as well, so that they read the same here and in kubeadm's documents.

$StateFolder = 'C:/etc/kubehatch'
$ProgramFolder = 'C:/Program Files/kubehatch'
$LogFolder = 'C:/var/log/kubehatch'

# True once the condition holds, false after $Seconds.
function Wait-Until([double] $Seconds, [scriptblock] $Condition) {
    $giveUpAt = [DateTime]::UtcNow.AddSeconds($Seconds)
    while (-not (& $Condition)) {
        if ([DateTime]::UtcNow -ge $giveUpAt) { return $false }
        Start-Sleep -Milliseconds 250
    }
    $true
}

function Get-SecondsLeft { [Math]::Max(($Deadline - [DateTime]::UtcNow).TotalSeconds, 1.0) }

# One change at a time on a host. A step whose connection dropped ends before its second run begins.
function Lock-Host {
    $take = {
        try {
            $global:HostLock = [IO.File]::Open("$env:SystemRoot/Temp/kubehatch.lock", 'OpenOrCreate', 'Write', 'None')
            $true
        } catch [IO.IOException] { $false }
    }
    if (& $take) { return }
    Show-Progress 'waiting for an earlier step to end'
    if (-not (Wait-Until (Get-SecondsLeft) $take)) { throw 'an earlier step has not ended' }
}

# Writes a file such that a power cut leaves the old content or the new.
function Save-File([string] $Path, [byte[]] $Content) {
    $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($Path))
    $stream = [IO.File]::Create("$Path.new")
    try {
        $stream.Write($Content, 0, $Content.Length)
        $stream.Flush($true)
    } finally { $stream.Dispose() }
    if ([IO.File]::Exists($Path)) { [IO.File]::Replace("$Path.new", $Path, [NullString]::Value) }
    else { [IO.File]::Move("$Path.new", $Path) }
}

# Without the byte order mark that Windows PowerShell's cmdlets add, and that Go's parsers refuse.
function Save-Text([string] $Path, [string] $Text) { Save-File $Path ([Text.Encoding]::UTF8.GetBytes($Text)) }

function Read-Text([string] $Path) { if ([IO.File]::Exists($Path)) { [IO.File]::ReadAllText($Path) } else { '' } }

function Get-State([string] $Name) { Read-Text "$StateFolder/$Name" }

function Set-State([string] $Name, [string] $Text) { Save-Text "$StateFolder/$Name" $Text }

function Install-Files { foreach ($path in $Files.Keys) { Save-File $path $Files[$path] } }

function Remove-Path([string[]] $Paths) {
    foreach ($path in $Paths) {
        # Unlike Remove-Item in Windows PowerShell, these never follow a link.
        if ([IO.Directory]::Exists($path)) { [IO.Directory]::Delete($path, $true) }
        elseif ([IO.File]::Exists($path)) { [IO.File]::Delete($path) }
    }
}

# Leaves a folder or a registry key to SYSTEM and the administrators. By default, every user may read below C:\.
function Protect-Item([string] $Path) {
    $acl = Get-Acl -Path $Path
    $acl.SetSecurityDescriptorSddlForm('D:P(A;OICI;GA;;;SY)(A;OICI;GA;;;BA)', 'Access')
    Set-Acl -Path $Path -AclObject $acl
}

function New-PrivateFolder([string[]] $Paths) {
    foreach ($path in $Paths) {
        $null = [IO.Directory]::CreateDirectory($path)
        Protect-Item $path
    }
}

function Get-Digest([string] $Text) {
    [Convert]::ToBase64String([Security.Cryptography.SHA256]::Create().ComputeHash([Text.Encoding]::UTF8.GetBytes($Text)))
}

function Get-BootId { "$((Get-CimInstance -ClassName Win32_OperatingSystem).LastBootUpTime.ToFileTimeUtc())" }

function Select-LastLines([string] $Text, [int] $Count) {
    $last = $Text.Trim() -split '\r?\n' | Select-Object -Last $Count
    @($last | ForEach-Object { $_.Substring(0, [Math]::Min($_.Length, 400)) }) -join "`n"
}

function Get-LogTail([string] $Name, [int] $Count = 8) {
    $path = "$LogFolder/$Name.log"
    if (Test-Path -LiteralPath $path) { Select-LastLines (@(Get-Content -LiteralPath $path -Tail $Count) -join "`n") $Count }
}

function Open-Port([string] $Name, [string] $Protocol, [string] $Ports) {
    if (Get-NetFirewallRule -Name $Name -ErrorAction SilentlyContinue) { return }
    $null = New-NetFirewallRule -Name $Name -DisplayName $Name -Protocol $Protocol -LocalPort $Ports -Direction Inbound -Action Allow -Profile Any
}

# Has SYSTEM run the step's task.ps1, beside the library, now and at every boot.
function Start-BootTask([string] $Name) {
    foreach ($path in @($Scripts.Keys) -like '*/*') {
        Save-Text "$ProgramFolder/$Name/$([IO.Path]::GetFileName($path))" $Scripts[$path]
    }
    $task = [IO.Path]::GetFullPath("$ProgramFolder/$Name/task.ps1")
    $arguments = '-NoProfile', '-NonInteractive', '-ExecutionPolicy', 'Bypass', '-File', $task
    $action = New-ScheduledTaskAction -Execute 'powershell.exe' -Argument (ConvertTo-CommandLine $arguments)
    $trigger = New-ScheduledTaskTrigger -AtStartup
    $null = Register-ScheduledTask -TaskName $Name -Action $action -Trigger $trigger -User 'SYSTEM' -RunLevel Highest -Force
    Start-ScheduledTask -TaskName $Name
}

function Remove-BootTask([string] $Name) {
    if (Get-ScheduledTask -TaskName $Name -ErrorAction SilentlyContinue) { Unregister-ScheduledTask -TaskName $Name -Confirm:$false }
}
