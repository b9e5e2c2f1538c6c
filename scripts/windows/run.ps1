# Runs one step, from memory. Each later line of its input is KIND:NAME:CONTENT, the last two in base64.
# The step finds its values in $In, the files that it may install in $Files, and the scripts' text in $Scripts.
# Inputs: NODE, STEP, DEADLINE
param([string[]] $Lines)

$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
Set-StrictMode -Version 1

# PowerShell's own streams would wrap long lines, use the OEM code page, and turn errors into XML.
function Send-Line([IO.Stream] $Stream, [string] $Text) {
    $bytes = [Text.Encoding]::UTF8.GetBytes("$Text`n")
    # A step outlives its connection: half a join is worse than a whole one.
    try { $Stream.Write($bytes, 0, $bytes.Length) } catch [IO.IOException] { return }
}

function Show-Progress([string] $Text) { Send-Line ([Console]::OpenStandardError()) "progress: $Text" }

try {
    if ($Lines[-1] -ne 'end') { throw 'its input was cut short' }
    $In, $Files, $Scripts = @{}, @{}, @{}
    foreach ($line in $Lines[1..($Lines.Count - 2)]) {
        $kind, $name, $content = $line.Split(':')
        $name = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($name))
        $bytes = [Convert]::FromBase64String($content)
        $text = [Text.Encoding]::UTF8.GetString($bytes)
        switch ($kind) {
            'value' { $In[$name] = $text }
            'list' { $In[$name] = @() }
            'item' { $In[$name] += $text }
            'file' { $Files[$name] = $bytes }
            'script' { $Scripts[$name] = $text }
        }
    }
    $Deadline = [DateTime]::UtcNow.AddSeconds([int] $In.DEADLINE)
    foreach ($library in @($Scripts.Keys) -like 'lib/*') { . ([scriptblock]::Create($Scripts[$library])) }
    & ([scriptblock]::Create($Scripts["$($In.STEP).ps1"])) | ForEach-Object { Send-Line ([Console]::OpenStandardOutput()) $_ }
} catch {
    $cause = $_.Exception.Message
    if (-not $_.Exception.WasThrownFromThrowStatement) { $cause += " (in: $("$($_.InvocationInfo.Line)".Trim()))" }
    Send-Line ([Console]::OpenStandardError()) $cause
    exit 1
}
exit 0
