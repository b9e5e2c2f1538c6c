# Local users, the certificate store and WinRM's settings. The listener takes what they set at its next start.

function Get-LocalUser {
    [CmdletBinding()] param()
    [pscustomobject] @{ Name = 'Administrator'; SID = 'S-1-5-21-1-2-3-500' }
    Get-ChildItem "$Lab/user-*.json" | ForEach-Object { Read-Lab $_.BaseName }
}

function New-LocalUser {
    [CmdletBinding()] param([Parameter(Mandatory)] [string] $Name, [Parameter(Mandatory)] [securestring] $Password, [switch] $PasswordNeverExpires)
    $plain = ConvertFrom-SecureString $Password -AsPlainText
    if (@('[a-z]', '[A-Z]', '\d', '\W' | Where-Object { $plain -cmatch $_ }).Count -lt 3) { throw 'InvalidPasswordException' }
    Save-Lab "user-$Name" @{ Name = $Name; SID = 'S-1-5-21-1-2-3-1001'; Password = $plain }
}

# Only an administrator may log in over WinRM.
function Add-LocalGroupMember {
    [CmdletBinding()] param([Parameter(Mandatory)] [ValidateSet('S-1-5-32-544')] [string] $SID, [Parameter(Mandatory)] [string] $Member)
    [IO.File]::AppendAllText("$Lab/users", ":${Member}:$((Read-Lab "user-$Member").Password)`n")
}

function Disable-LocalUser {
    [CmdletBinding()] param([Parameter(Mandatory)] [string] $Name)
    [IO.File]::WriteAllLines("$Lab/users", [string[]] @([IO.File]::ReadAllLines("$Lab/users") -notlike ":${Name}:*"))
}

function Import-PfxCertificate {
    [CmdletBinding()] param(
        [Parameter(Mandatory)] [string] $FilePath, [securestring] $Password, [ValidateSet('Cert:\LocalMachine\My')] [string] $CertStoreLocation
    )
    $certificate = [Security.Cryptography.X509Certificates.X509Certificate2]::new($FilePath, $Password, 'Exportable')
    $key = [Security.Cryptography.X509Certificates.RSACertificateExtensions]::GetRSAPrivateKey($certificate)
    Save-Lab "certificate-$($certificate.Thumbprint)" "$($certificate.ExportCertificatePem())`n$($key.ExportPkcs8PrivateKeyPem())`n"
    $certificate
}

function Get-WSManInstance {
    [CmdletBinding()] param([ValidateSet('winrm/config/Listener')] [string] $ResourceURI, [Parameter(Mandatory)] [switch] $Enumerate)
    Read-Lab 'listeners' @('HTTP', 'HTTPS') | ForEach-Object { [pscustomobject] @{ Address = '*'; Transport = $_ } }
}

function Remove-WSManInstance {
    [CmdletBinding()] param([ValidateSet('winrm/config/Listener')] [string] $ResourceURI, [Parameter(Mandatory)] [hashtable] $SelectorSet)
    Save-Lab 'listeners' @(Read-Lab 'listeners' @('HTTP', 'HTTPS') | Where-Object { $_ -ne $SelectorSet.Transport })
}

function New-WSManInstance {
    [CmdletBinding()] param(
        [ValidateSet('winrm/config/Listener')] [string] $ResourceURI, [Parameter(Mandatory)] [hashtable] $SelectorSet, [hashtable] $ValueSet
    )
    $present = @(Read-Lab 'listeners' @('HTTP', 'HTTPS'))
    if ($SelectorSet.Transport -in $present) { throw 'A listener with this Address and Transport configuration already exists.' }
    $pem = (Read-Lab "certificate-$($ValueSet.CertificateThumbprint)") ?? $(throw 'Cannot find the certificate that was requested.')
    [IO.File]::WriteAllText("$Lab/listener.pem", $pem)
    Save-Lab 'listeners' ($present + $SelectorSet.Transport)
}

function Set-WSManInstance {
    [CmdletBinding()] param([ValidateSet('winrm/config/service/auth')] [string] $ResourceURI, [hashtable] $ValueSet)
    Save-Lab 'winrm-auth' $ValueSet
}
