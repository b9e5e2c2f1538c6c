# Native services, which start at boot and again after every failure.

function Get-NodeService([string] $Name) { Get-CimInstance -ClassName Win32_Service -Filter "Name='$Name'" }

function Test-Running([string] $Name) { (Get-NodeService $Name).State -eq 'Running' }

# Takes effect at the service's next start. Every flag is in the command: nothing on Windows reads kubeadm-flags.env.
function Set-NodeService([string] $Name, [string[]] $Command, [string] $DependsOn) {
    $line = ConvertTo-CommandLine (@([IO.Path]::GetFullPath($Command[0])) + @($Command | Select-Object -Skip 1))
    if ($service = Get-NodeService $Name) {
        $change = Invoke-CimMethod -InputObject $service -MethodName Change -Arguments @{ PathName = $line; StartMode = 'Automatic' }
        if ($change.ReturnValue) { throw "cannot change the service ${Name}: Win32_Service.Change returned $($change.ReturnValue)" }
    } else {
        $dependency = if ($DependsOn) { @{ DependsOn = $DependsOn } } else { @{} }
        $null = New-Service -Name $Name -BinaryPathName $line -StartupType Automatic @dependency
    }
    # Windows repeats the last action for all later failures.
    $null = Invoke-Native 'sc.exe' @('failure', $Name, 'reset=', '86400', 'actions=', 'restart/5000')
}

# Kubernetes' programs report that they have stopped while they still hold their ports.
function Stop-NodeService([string] $Name) {
    if (-not ($service = Get-NodeService $Name)) { return }
    Stop-Service -Name $Name -Force
    $hasEnded = { -not (Get-Process -Id $service.ProcessId -ErrorAction SilentlyContinue) }
    if ($service.ProcessId -and -not (Wait-Until 60 $hasEnded)) { throw "$Name does not stop" }
}

function Remove-NodeService([string] $Name) {
    if (-not (Get-NodeService $Name)) { return }
    Stop-NodeService $Name
    # 1072: it is already marked for deletion.
    $null = Invoke-Native 'sc.exe' @('delete', $Name) -Success 0, 1072
}

# Ends with a healthy service. It is restarted only if it is not, or if $Inputs differ from those of its last start.
function Confirm-NodeService([string] $Name, [string] $Inputs, [scriptblock] $IsHealthy) {
    $digest = Get-Digest $Inputs
    if ((Get-State "$Name.running") -ceq $digest -and (Test-Running $Name) -and (& $IsHealthy)) { return }
    Show-Progress "starting $Name"
    Remove-Path "$StateFolder/$Name.running"
    Stop-NodeService $Name
    try { Start-Service -Name $Name } catch { throw "$Name does not start: $_`n$(Get-LogTail $Name)" }
    if (-not (Wait-Until ((Get-SecondsLeft) / 2) $IsHealthy)) { throw "$Name does not start:`n$(Get-LogTail $Name)" }
    Set-State "$Name.running" $digest
}

function Test-Health([int] $Port) {
    Test-Native 'curl.exe' @('--silent', '--fail', '--noproxy', '*', '--max-time', '2', "http://127.0.0.1:$Port/healthz")
}
