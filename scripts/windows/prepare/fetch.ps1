# Verified downloads, side by side, each into a folder that appears only once it is whole.

# curl.exe takes its proxy from the same variables as on Linux, and is many times quicker than Invoke-WebRequest.
function Start-Download([string] $Url, [string] $Path) {
    $options = '--fail', '--silent', '--show-error', '--location', '--retry', '3', '--connect-timeout', '20'
    # A private CA seldom has a list of revoked certificates that a new host can reach.
    if ($In.MIRROR_CA) { $options += '--cacert', "$StateFolder/mirror-ca.crt", '--ssl-no-revoke' }
    if ($In.MIRROR_LOGIN) { $options += '--header', "@$StateFolder/mirror-login" }
    Start-Native 'curl.exe' ($options + '--output', $Path, $Url)
}

function Get-MissingFiles {
    for ($i = 0; $i -lt $In.DOWNLOADS.Count; $i += 3) {
        if (-not [IO.Directory]::Exists($In.DOWNLOADS[$i])) { "file=$([IO.Path]::GetFileName($In.DOWNLOADS[$i]))" }
    }
}

function Assert-Checksum([hashtable] $Download) {
    if ($Download.Job) {
        $null = Wait-Native $Download.SumsJob "cannot download $($Download.SumsUrl)"
        $null = Wait-Native $Download.Job "cannot download $($Download.Url)"
    }
    # Publishers write a bare digest, or a digest and a file name on each line.
    $pattern = "(?m)^([0-9a-f]{64})([ *]+$([regex]::Escape([IO.Path]::GetFileName($Download.File))))?\s*$"
    $expected = if ((Read-Text $Download.Sums) -match $pattern) { $Matches[1] } else { 'nothing about it' }
    $actual = (Get-FileHash -LiteralPath $Download.File -Algorithm SHA256).Hash.ToLowerInvariant()
    if ($actual -ne $expected) {
        throw "wrong checksum for $($Download.Url): it is $actual, but $($Download.SumsUrl) says $expected"
    }
}

function Get-Downloads {
    Remove-Path "$StateFolder/mirror-ca.crt", "$StateFolder/mirror-login"
    if ($In.MIRROR_CA) { Set-State 'mirror-ca.crt' $In.MIRROR_CA }
    if ($In.MIRROR_LOGIN) { Set-State 'mirror-login' $In.MIRROR_LOGIN }
    $downloads = @(
        for ($i = 0; $i -lt $In.DOWNLOADS.Count; $i += 3) {
            $folder, $url, $sumsUrl = $In.DOWNLOADS[$i..($i + 2)]
            if ([IO.Directory]::Exists($folder)) { continue }
            Remove-Path "$folder.new"
            $null = [IO.Directory]::CreateDirectory("$folder.new")
            $download = @{ Folder = $folder; Url = $url; SumsUrl = $sumsUrl }
            $download.File, $download.Sums = "$folder.new/$($url.Split('/')[-1])", "$folder.new/checksums"
            $delivered = "$Inbox/$([IO.Path]::GetFileName($folder))"
            if ([IO.File]::Exists($delivered)) {
                # A moved file would keep the inbox's access list.
                [IO.File]::Copy($delivered, $download.File, $true)
                [IO.File]::Copy("$delivered.sums", $download.Sums, $true)
            } else {
                $download.Job, $download.SumsJob = (Start-Download $url $download.File), (Start-Download $sumsUrl $download.Sums)
            }
            $download
        }
    )
    foreach ($download in $downloads) {
        Show-Progress "downloading $($download.Url)"
        Assert-Checksum $download
        Remove-Path $download.Sums
        if ($download.File -match '\.(tar\.gz|tgz)$') {
            $null = Invoke-Native 'tar.exe' @('-x', '-z', '-f', $download.File, '-C', "$($download.Folder).new")
            Remove-Path $download.File
        }
        # A virus scanner holds new programs open for a moment.
        $move = { try { [IO.Directory]::Move("$($download.Folder).new", $download.Folder); $true } catch { $false } }
        if (-not (Wait-Until 60 $move)) { throw "cannot rename $($download.Folder).new: another program holds it" }
    }
}

function Install-CniPlugins {
    $null = [IO.Directory]::CreateDirectory('C:/opt/cni/bin')
    $null = [IO.Directory]::CreateDirectory('C:/etc/cni/net.d')
    foreach ($plugin in [IO.Directory]::GetFiles($In.CNI_PLUGINS, '*.exe')) {
        [IO.File]::Copy($plugin, "C:/opt/cni/bin/$([IO.Path]::GetFileName($plugin))", $true)
    }
}
