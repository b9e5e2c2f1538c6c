# The only way in which a script runs a program. Windows PowerShell's own call drops empty arguments and inner quotes,
# takes a line on standard error for a failure, and takes a failure for success.

# Quoted as CommandLineToArgvW reads it.
function ConvertTo-CommandLine([string[]] $Words) {
    $quoted = foreach ($word in $Words) {
        if ($word -match '\A[^\s"]+\z') { $word }
        else { '"' + ($word -replace '(\\*)"', '$1$1\"' -replace '(\\+)\z', '$1$1') + '"' }
    }
    @($quoted) -join ' '
}

# A bare name is one of Windows' own programs, whatever else is on PATH.
function Start-Native([string] $Program, [string[]] $Arguments) {
    if ($Program -notlike '*/*') { $Program = "$env:SystemRoot/System32/$Program" }
    $start = New-Object Diagnostics.ProcessStartInfo ([IO.Path]::GetFullPath($Program)), (ConvertTo-CommandLine $Arguments)
    $start.UseShellExecute = $false
    $start.RedirectStandardInput = $start.RedirectStandardOutput = $start.RedirectStandardError = $true
    $start.StandardOutputEncoding = $start.StandardErrorEncoding = [Text.Encoding]::UTF8
    $process = [Diagnostics.Process]::Start($start)
    $process.StandardInput.Close()
    @{
        Name = "$([IO.Path]::GetFileName($Program)) $($Arguments[0])"
        Process = $process
        Output = $process.StandardOutput.ReadToEndAsync()
        Errors = $process.StandardError.ReadToEndAsync()
    }
}

# Returns what the program printed. Throws, beginning with $Failure, unless its exit code is one of $Success.
function Wait-Native([hashtable] $Job, [string] $Failure = "$($Job.Name) failed", [int[]] $Success = 0) {
    if (-not $Job.Process.WaitForExit([int] ((Get-SecondsLeft) * 1000))) {
        $Job.Process.Kill()
        throw "${Failure}: it did not end in time"
    }
    if ($Job.Process.ExitCode -notin $Success) {
        $said = Select-LastLines "$($Job.Output.Result)`n$($Job.Errors.Result)" 15
        throw "${Failure} (exit code $($Job.Process.ExitCode)): $said"
    }
    $Job.Output.Result
}

function Invoke-Native([string] $Program, [string[]] $Arguments, [int[]] $Success = 0) {
    Wait-Native (Start-Native $Program $Arguments) -Success $Success
}

function Test-Native([string] $Program, [string[]] $Arguments) {
    try { $null = Invoke-Native $Program $Arguments } catch { return $false }
    $true
}

function Set-RegistryNumber([string] $Key, [string] $Name, [int] $Value) {
    $null = Invoke-Native 'reg.exe' @('add', $Key, '/v', $Name, '/t', 'REG_DWORD', '/d', $Value, '/f')
}
