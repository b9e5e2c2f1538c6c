# From a stock Windows Server to one that kubeadm accepts. It starts no kubelet.
# If Windows must restart first, it prints reboot=BOOT and ends, to be run again afterwards.
# With ASK it only prints what the host lacks, for the workstation to deliver. What is not delivered is downloaded.
# Inputs: CLUSTER, ADDRESS, STAMP, PAUSE_IMAGE, CNI_PLUGINS (their folder), CTR; optional: ASK, PACK, MIRROR_CA, MIRROR_LOGIN
# Lists:  DOWNLOADS (folder, URL and checksum URL of each), CONTAINERD (its command), PROXY

Lock-Host
Assert-OwnHost
$system = Get-CimInstance -ClassName Win32_OperatingSystem
# Product type 1 is a workstation. 20348 is Server 2022.
if ($system.ProductType -eq 1 -or [int] $system.BuildNumber -lt 20348) {
    throw "this host runs $($system.Caption); only Windows Server 2022 and later are supported"
}
if (-not (Find-Address $In.ADDRESS)) { throw "no interface of this host has the address $($In.ADDRESS)" }
if ((Get-State 'prepared') -eq $In.STAMP) { return }

foreach ($part in 'system', 'fetch', 'runtime') { . ([scriptblock]::Create($Scripts["prepare/$part.ps1"])) }
New-PrivateFolder $StateFolder, $LogFolder, 'C:/opt/cni', 'C:/etc/cni'
$Inbox = "$StateFolder/inbox"
if ($In.ASK) {
    Remove-Path $Inbox
    New-PrivateFolder $Inbox
    Get-MissingFiles
    if (-not (Test-PauseImage)) { "image=$($In.PAUSE_IMAGE)" }
    return "platform=10.0.$($system.BuildNumber)"
}
Remove-Path "$StateFolder/prepared"
foreach ($setting in $In.PROXY) {
    $name, $value = $setting -split '=', 2
    [Environment]::SetEnvironmentVariable($name, $value)
}

Use-NameServers
Use-TimeServers
Stop-UpdateReboots
Open-Firewall
# Downloads come first, so that a broken mirror costs no reboot.
Get-Downloads
if (Enable-Features) { return "reboot=$(Get-BootId)" }
Install-CniPlugins
Start-Containerd
Get-PauseImage
Remove-Path $Inbox
Set-State 'prepared' $In.STAMP
