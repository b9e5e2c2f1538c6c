# Gives a new VM its administrator and its WinRM certificate. cloudbase-init has set its name and address.
# Inputs: USER, PASSWORD, PFX (base64, under that password)

New-PrivateFolder $StateFolder, $LogFolder
$password = ConvertTo-SecureString -String $In.PASSWORD -AsPlainText -Force
# An account of its own: cloudbase-init gives the one that it manages a random password after this script.
if (-not (Get-LocalUser | Where-Object { $_.Name -eq $In.USER })) {
    $null = New-LocalUser -Name $In.USER -Password $password -PasswordNeverExpires
    Add-LocalGroupMember -SID 'S-1-5-32-544' -Member $In.USER
}
# Sysprep leaves the built-in Administrator without a password.
Get-LocalUser | Where-Object { "$($_.SID)" -like '*-500' } | ForEach-Object { Disable-LocalUser -Name $_.Name }

$policies = 'HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\Policies\System'
# Otherwise a local administrator has no rights over the network.
Set-RegistryNumber $policies 'LocalAccountTokenFilterPolicy' 1
# Otherwise Windows Server ignores the power button, which is how a VM is stopped for a resize.
Set-RegistryNumber $policies 'ShutdownWithoutLogon' 1

$pfx = [IO.Path]::GetFullPath("$StateFolder/winrm.pfx")
try {
    Save-File $pfx ([Convert]::FromBase64String($In.PFX))
    $certificate = Import-PfxCertificate -FilePath $pfx -Password $password -CertStoreLocation 'Cert:\LocalMachine\My'
} finally { Remove-Path $pfx }
Set-State 'winrm.thumbprint' $certificate.Thumbprint
Open-Port 'kubehatch-winrm' 'TCP' '5986'
Start-BootTask 'kubehatch-winrm'
