# The one command line of every step. All else comes through standard input, whose first line is run.ps1.
$lines = @($input)
& ([scriptblock]::Create([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($lines[0])))) $lines
