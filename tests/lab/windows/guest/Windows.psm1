# The cmdlets that only Windows has. Each takes a subset of the real one's parameters, and refuses any other.

$ErrorActionPreference = 'Stop'
$Lab = Join-Path $env:LAB_DRIVE 'lab'
$System32 = Join-Path $env:LAB_DRIVE 'Windows/System32'
$null = New-PSDrive -Name C -PSProvider FileSystem -Root $env:LAB_DRIVE -Scope Global
$null = New-PSDrive -Name HKLM -PSProvider FileSystem -Root "$Lab/registry" -Scope Global

function Read-Lab($Name, $Default) {
    if ([IO.File]::Exists("$Lab/$Name.json")) { ConvertFrom-Json ([IO.File]::ReadAllText("$Lab/$Name.json")) } else { $Default }
}

function Save-Lab($Name, $Value) {
    [IO.File]::WriteAllText("$Lab/$Name.$PID", (ConvertTo-Json -InputObject $Value -Depth 9))
    [IO.File]::Move("$Lab/$Name.$PID", "$Lab/$Name.json", $true)
}

function Add-Event($Text) { [IO.File]::AppendAllText("$Lab/events", "$Text`n") }

function Test-Fault($Name) {
    [IO.File]::Exists("$Lab/faults/$Name")
    [IO.File]::Delete("$Lab/faults/$Name")
}

function Invoke-Scm {
    $said = & "$System32/scm" @args 2>&1
    if ($LASTEXITCODE) { throw "$said" }
    $said
}

. "$PSScriptRoot/Network.ps1"
. "$PSScriptRoot/Logins.ps1"

function Get-CimInstance {
    [CmdletBinding()] param([ValidateSet('Win32_OperatingSystem', 'Win32_Service')] [string] $ClassName, [string] $Filter)
    if ($ClassName -eq 'Win32_Service') {
        if ($Filter -notmatch "^Name='(.+)'$") { throw 'Invalid query' }
        return ConvertFrom-Json (Invoke-Scm query $Matches[1])
    }
    $system = Read-Lab 'edition' ([pscustomobject] @{ Caption = 'Microsoft Windows Server 2022'; BuildNumber = '20348'; ProductType = 3 })
    $system | Add-Member LastBootUpTime ([DateTime]::FromFileTime((Read-Lab 'boot'))) -PassThru
}

function Invoke-CimMethod {
    [CmdletBinding()] param([Parameter(Mandatory)] $InputObject, [ValidateSet('Change')] [string] $MethodName, [hashtable] $Arguments)
    if ($Arguments.Keys | Where-Object { $_ -notin 'PathName', 'StartMode' }) { throw 'Invalid parameter' }
    Invoke-Scm define $InputObject.Name (ConvertTo-Json $Arguments)
    [pscustomobject] @{ ReturnValue = 0 }
}

function New-Service {
    [CmdletBinding()] param(
        [Parameter(Mandatory)] [string] $Name, [Parameter(Mandatory)] [string] $BinaryPathName, [string[]] $DependsOn = @(),
        [ValidateSet('Automatic', 'Manual', 'Disabled')] [string] $StartupType = 'Automatic'
    )
    if (Read-Lab "service-$Name") { throw 'The specified service already exists' }
    Invoke-Scm define $Name (ConvertTo-Json @{ PathName = $BinaryPathName; StartMode = $StartupType; DependsOn = $DependsOn })
    Read-Lab "service-$Name"
}

function Start-Service { [CmdletBinding()] param([Parameter(Mandatory)] [string] $Name) if ($Name -ne 'WinRM') { Invoke-Scm start $Name } }

function Stop-Service { [CmdletBinding()] param([Parameter(Mandatory)] [string] $Name, [switch] $Force) Invoke-Scm stop $Name }

function Get-WindowsOptionalFeature {
    [CmdletBinding()] param([Parameter(Mandatory)] [switch] $Online, [string] $FeatureName)
    [pscustomobject] @{ FeatureName = $FeatureName; State = (Read-Lab 'features').$FeatureName ?? 'Disabled' }
}

function Get-Acl {
    [CmdletBinding()] param([Parameter(Mandatory)] [string] $Path)
    $null = Get-Item -Path $Path
    [pscustomobject] @{ Sddl = '' } | Add-Member ScriptMethod SetSecurityDescriptorSddlForm { $this.Sddl = $args[0] } -PassThru
}

function Set-Acl {
    [CmdletBinding()] param([Parameter(Mandatory)] [string] $Path, [Parameter(Mandatory)] $AclObject)
    Add-Event "acl $Path $($AclObject.Sddl)"
}

# A registry key is a folder, and a value is a file of JSON.
function New-ItemProperty {
    [CmdletBinding()] param(
        [ValidatePattern('^HKLM:')] [string] $Path, [string] $Name, $Value, [switch] $Force,
        [ValidateSet('String', 'MultiString', 'DWord')] [string] $PropertyType
    )
    [IO.File]::WriteAllText("$(Convert-Path $Path)/$Name", (ConvertTo-Json -InputObject $Value))
}

function Remove-ItemProperty {
    [CmdletBinding()] param([ValidatePattern('^HKLM:')] [string] $Path, [string] $Name)
    [IO.File]::Delete("$(Convert-Path $Path)/$Name")
}

function New-ScheduledTaskAction {
    [CmdletBinding()] param([Parameter(Mandatory)] [string] $Execute, [string] $Argument)
    @{ Execute = $Execute; Argument = $Argument }
}

function New-ScheduledTaskTrigger { [CmdletBinding()] param([Parameter(Mandatory)] [switch] $AtStartup) 'AtStartup' }

function Register-ScheduledTask {
    [CmdletBinding()] param(
        [Parameter(Mandatory)] [string] $TaskName, [hashtable] $Action, [ValidateSet('AtStartup')] $Trigger, [string] $User,
        [ValidateSet('Limited', 'Highest')] [string] $RunLevel, [switch] $Force
    )
    $earlier = Read-Lab "task-$TaskName"
    if ($earlier -and -not $Force) { throw 'Cannot create a file when that file already exists.' }
    Save-Lab "task-$TaskName" ($Action + @{ User = $User; Pid = $earlier.Pid })
}

function Get-ScheduledTask {
    [CmdletBinding()] param([string] $TaskName)
    (Read-Lab "task-$TaskName") ?? (Write-Error "No MSFT_ScheduledTask objects found with TaskName $TaskName")
}

function Get-TaskProcess($TaskName) {
    if ($id = (Get-ScheduledTask -TaskName $TaskName).Pid) { Get-Process -Id $id -ErrorAction Ignore | Where-Object CommandLine }
}

function Start-ScheduledTask {
    [CmdletBinding()] param([Parameter(Mandatory)] [string] $TaskName)
    if (-not (Get-TaskProcess $TaskName)) { & "$System32/start-task" $TaskName }
}

function Stop-ScheduledTask {
    [CmdletBinding()] param([Parameter(Mandatory)] [string] $TaskName)
    Get-TaskProcess $TaskName | Where-Object { $_.CommandLine -like '*pwsh*' } | Stop-Process
}

function Unregister-ScheduledTask {
    [CmdletBinding(SupportsShouldProcess, ConfirmImpact = 'High')] param([Parameter(Mandatory)] [string] $TaskName)
    $null = Get-ScheduledTask -TaskName $TaskName
    if ($PSCmdlet.ShouldProcess($TaskName)) { [IO.File]::Delete("$Lab/task-$TaskName.json") }
}

Export-ModuleMember -Function *-Cim*, *-Service, *-Acl, *-ItemProperty, *-ScheduledTask*, *-Net*, *-DnsClient*, *-Local*, *-WSMan*,
    Get-WindowsOptionalFeature, Import-PfxCertificate, Add-Type
