# Prints, as JSON, what in these scripts Windows PowerShell 5.1 lacks or treats differently, from their syntax trees.
using namespace System.Management.Automation.Language
param([string] $Folder)

# Each cmdlet that a script may use, with those of its parameters that 5.1 has. The lab's shims check Windows' own.
$portable = @{
    'ConvertFrom-Json' = 'InputObject'
    'ConvertTo-Json' = 'InputObject', 'Depth', 'Compress'
    'ConvertTo-SecureString' = 'String', 'AsPlainText', 'Force'
    'ForEach-Object' = @()
    'Get-Content' = 'LiteralPath', 'Tail'
    'Get-FileHash' = 'LiteralPath', 'Algorithm'
    'Get-PSDrive' = 'PSProvider'
    'Get-Process' = 'Id'
    'New-Object' = @()
    'Select-Object' = 'First', 'Last', 'Skip'
    'Set-StrictMode' = 'Version'
    'Start-Sleep' = 'Milliseconds'
    'Test-Path' = 'Path', 'LiteralPath'
    'Where-Object' = @()
}
# Each static member that a script may use, with the numbers of arguments that .NET Framework 4.8 takes.
$static = @{
    'Console' = 'OpenStandardError/0', 'OpenStandardOutput/0'
    'Convert' = 'FromBase64String/1', 'ToBase64String/1'
    'DateTime' = 'UtcNow'
    'DateTimeOffset' = 'UtcNow'
    'Diagnostics.Process' = 'Start/1'
    'Environment' = 'SetEnvironmentVariable/2'
    'IO.Directory' = 'CreateDirectory/1', 'Delete/2', 'Exists/1', 'GetFiles/2', 'Move/2'
    'IO.File' = 'AppendAllText/2', 'Copy/3', 'Create/1', 'Delete/1', 'Exists/1', 'Move/2', 'Open/4', 'ReadAllLines/1', 'ReadAllText/1', 'Replace/3'
    'IO.Path' = 'Combine/2', 'Combine/3', 'GetDirectoryName/1', 'GetFileName/1', 'GetFullPath/1', 'PathSeparator'
    'Math' = 'Max/2', 'Min/2'
    'Net.IPAddress' = 'Any'
    'NullString' = 'Value'
    'regex' = 'Escape/1'
    'scriptblock' = 'Create/1'
    'Security.Cryptography.SHA256' = 'Create/0'
    'Security.Cryptography.X509Certificates.X509Certificate2' = 'new/1'
    'Text.Encoding' = 'UTF8'
}
$newTokens = 'AndAnd', 'OrOr', 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket', 'Clean'
$newVariables = 'IsWindows', 'IsLinux', 'IsMacOS', 'IsCoreCLR', 'PSStyle', 'PSNativeCommandUseErrorActionPreference'

function Read-Scripts($Path, $Filter) {
    foreach ($file in Get-ChildItem $Path -Recurse -Include $Filter) {
        $tokens, $errors = $null, $null
        @{ File = $file; Tree = [Parser]::ParseFile($file.FullName, [ref] $tokens, [ref] $errors); Tokens = $tokens; Errors = $errors }
    }
}

function Find-All($Trees, [type] $Kind) { foreach ($tree in $Trees) { $tree.FindAll({ $args[0] -is $Kind }, $true) } }

$scripts = Read-Scripts $Folder '*.ps1'
$known = $portable.Clone()
foreach ($function in Find-All @($scripts.Tree; (Read-Scripts "$PSScriptRoot/guest" '*.ps1', '*.psm1').Tree) ([FunctionDefinitionAst])) {
    $known[$function.Name] = @($function.Parameters; $function.Body.ParamBlock.Parameters).Name.VariablePath.UserPath
}

$findings = foreach ($script in $scripts) {
    $said = @(
        $script.Errors | ForEach-Object { "does not parse: $($_.Message)" }
        $script.Tokens | Where-Object { "$($_.Kind)" -in $newTokens -or ($_.Kind -ne 'Comment' -and $_.Text -cmatch '`(e|u\{)') } |
            ForEach-Object { "5.1 lacks $($_.Text)" }
        Find-All $script.Tree ([PipelineAst]) | Where-Object Background | ForEach-Object { '5.1 lacks a trailing &' }
        Find-All $script.Tree ([VariableExpressionAst]) | Where-Object { $_.VariablePath.UserPath -in $newVariables } |
            ForEach-Object { "5.1 lacks $_" }
        foreach ($member in Find-All $script.Tree ([MemberExpressionAst]) | Where-Object { $_.Static -and $_.Expression.TypeName }) {
            $use = "$($member.Member)" + ($member -is [InvokeMemberExpressionAst] ? "/$($member.Arguments.Count)" : '')
            if ($use -notin $static[$member.Expression.TypeName.Name]) { "not known in 5.1: $($member.Expression)::$use" }
            if ($use -eq 'Start/1' -and $script.File.Name -ne 'native.ps1') { 'runs a program without Invoke-Native' }
        }
        foreach ($command in Find-All $script.Tree ([CommandAst])) {
            $name, $first = $command.GetCommandName(), "$($command.CommandElements[0])"
            if ($command.InvocationOperator -ne 'Unknown') {
                $isScript = $first -match '^\(\[scriptblock\]::Create\(|^"\$PSScriptRoot/\w+\.ps1"$|^\$(Condition|Change|IsHealthy|take)$'
                if (-not $isScript) { "runs a program without Invoke-Native: $first" }
            } elseif (-not $known.ContainsKey($name)) {
                "not a function, and not a cmdlet known in 5.1: $name"
            } else {
                $command.CommandElements | Where-Object { $_ -is [CommandParameterAst] } |
                    Where-Object { $_.ParameterName -notin @($known[$name]; 'ErrorAction'; 'Confirm') } |
                    ForEach-Object { "not known in 5.1: $name $_" }
            }
        }
        $calls = @(Find-All $script.Tree ([CommandAst]) | ForEach-Object { $_.GetCommandName() })
        if ('Start-Native' -in $calls -and 'Wait-Native' -notin $calls) { 'starts a program, and never checks its exit code' }
    )
    $said | ForEach-Object { "$($script.File.Name): $_" }
}
ConvertTo-Json -InputObject @($findings)
