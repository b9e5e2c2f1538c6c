# The firewall, the interfaces and the Host Networking Service. Only routes are real, and only on a host of its own.

$Settings = Read-Lab 'settings'

function Get-Interface($Index) {
    (Read-Lab 'interfaces' | Where-Object Index -EQ $Index) ?? $(throw "No matching interface has the index $Index")
}

function Get-NetFirewallRule {
    [CmdletBinding()] param([string] $Name)
    (Read-Lab "firewall-$Name") ?? (Write-Error "No MSFT_NetFirewallRule objects found with InstanceID $Name")
}

function New-NetFirewallRule {
    [CmdletBinding()] param(
        [string] $Name, [Parameter(Mandatory)] [string] $DisplayName, [ValidateSet('TCP', 'UDP')] [string] $Protocol,
        [string[]] $LocalPort, [ValidateSet('Inbound', 'Outbound')] [string] $Direction,
        [ValidateSet('Allow', 'Block')] [string] $Action, [ValidateSet('Any', 'Domain', 'Private', 'Public')] [string] $Profile
    )
    if (Read-Lab "firewall-$Name") { throw 'Cannot create a file when that file already exists.' }
    Save-Lab "firewall-$Name" $PSBoundParameters
}

function Get-NetIPAddress {
    [CmdletBinding()] param([ValidateSet('IPv4')] [string] $AddressFamily)
    foreach ($one in Read-Lab 'interfaces' | Where-Object Address) {
        [pscustomobject] @{
            IPAddress = $one.Address; InterfaceIndex = $one.Index; InterfaceAlias = $one.Alias; PrefixLength = 24; PrefixOrigin = 'Manual'
        }
    }
}

function New-NetIPAddress {
    [CmdletBinding()] param([Parameter(Mandatory)] [int] $InterfaceIndex, [string] $IPAddress, [byte] $PrefixLength, [string] $DefaultGateway)
    $null = Get-Interface $InterfaceIndex
    Add-Event "address $IPAddress/$PrefixLength via $DefaultGateway"
    Save-Lab 'interfaces' @(Read-Lab 'interfaces' | ForEach-Object { if ($_.Index -eq $InterfaceIndex) { $_.Address = $IPAddress }; $_ })
}

function Get-NetAdapter {
    [CmdletBinding()] param([int] $InterfaceIndex)
    # The physical adapter stays under a virtual switch, with the same MAC and without IP.
    $all = @(4) + @((Read-Lab 'interfaces').Index) | Select-Object -Unique
    foreach ($index in $all | Where-Object { -not $InterfaceIndex -or $_ -eq $InterfaceIndex }) {
        [pscustomobject] @{ InterfaceIndex = $index; MacAddress = $index -le 12 ? '52-54-00-00-00-01' : '00-15-5D-00-00-01' }
    }
}

function Get-NetIPInterface {
    [CmdletBinding()] param([ValidateSet('IPv4')] [string] $AddressFamily)
    Read-Lab 'interfaces' | ForEach-Object { [pscustomobject] @{ InterfaceIndex = $_.Index } }
}

function Set-NetIPInterface {
    [CmdletBinding()] param([int] $InterfaceIndex, [ValidateSet('IPv4')] [string] $AddressFamily, [ValidateSet('Enabled', 'Disabled')] [string] $Forwarding)
    Add-Event "forwarding $((Get-Interface $InterfaceIndex).Alias) $Forwarding"
}

function Get-DnsClientServerAddress {
    [CmdletBinding()] param([int] $InterfaceIndex, [ValidateSet('IPv4')] [string] $AddressFamily)
    $null = Get-Interface $InterfaceIndex
    [pscustomobject] @{ ServerAddresses = @('192.0.2.1') }
}

function Set-DnsClientServerAddress {
    [CmdletBinding()] param([Parameter(Mandatory)] [int] $InterfaceIndex, [string[]] $ServerAddresses)
    Add-Event "dns $((Get-Interface $InterfaceIndex).Alias) $ServerAddresses"
}

function Get-NetRoute {
    [CmdletBinding()] param([ValidateSet('IPv4')] [string] $AddressFamily)
    $gateway = $Settings.address -replace '\d+$', '1'
    [pscustomobject] @{ DestinationPrefix = '0.0.0.0/0'; NextHop = $gateway; InterfaceIndex = @(Read-Lab 'interfaces')[0].Index }
    foreach ($file in [IO.Directory]::GetFiles("$Lab/routes")) {
        [pscustomobject] @{ DestinationPrefix = [IO.Path]::GetFileName($file).Replace('_', '/') }
    }
}

function New-NetRoute {
    [CmdletBinding()] param(
        [Parameter(Mandatory)] [string] $DestinationPrefix, [string] $NextHop, [Parameter(Mandatory)] [int] $InterfaceIndex,
        [ValidateSet('ActiveStore')] [string] $PolicyStore
    )
    if ([IO.File]::Exists(($file = "$Lab/routes/$($DestinationPrefix.Replace('/', '_'))"))) { throw 'Instance MSFT_NetRoute already exists' }
    [IO.File]::WriteAllText($file, "$NextHop $InterfaceIndex")
    if ($Settings.live) { ip route replace $DestinationPrefix via $NextHop dev eth0 }
}

# The host's address moves to another interface, and for a moment the host answers nobody.
function Move-Address($Index, $Alias) {
    Save-Lab 'outage' ([DateTimeOffset]::UtcNow.ToUnixTimeMilliseconds() / 1000 + $Settings.outage)
    $address = (Test-Fault 'lose-address') ? '' : $Settings.address
    Save-Lab 'interfaces' @(@{ Index = $Index; Alias = $Alias; Address = $address })
    [IO.Directory]::GetFiles("$Lab/routes") | ForEach-Object { [IO.File]::Delete($_) }
}

function Invoke-HnsShim($Method, $Path, $Body) {
    $kind, $id, $action = $Path.Trim('/').Split('/')
    if ($kind -notin 'networks', 'endpoints', 'policylists') { throw 'Invalid path' }
    $all = @(Read-Lab "hns-$kind" @())
    $one = $all | Where-Object ID -EQ $id
    if ($id -and -not $one) { throw 'Element not found.' }
    if ($Method -eq 'GET') { return , ($id ? $one : $all) }
    Add-Event "hns $Method $kind $action".Trim()
    if ($Method -eq 'DELETE') {
        Save-Lab "hns-$kind" @($all | Where-Object ID -NE $id)
        if ($kind -ne 'networks') { return }
        Save-Lab 'hns-endpoints' @()
        return Move-Address 4 'Ethernet'
    }
    if ($action -eq 'attach' -and $Body.SystemType -eq 'Host' -and $Body.CompartmentId -eq 1) {
        return Save-Lab 'interfaces' (@(Read-Lab 'interfaces') + @{ Index = 17; Alias = "vEthernet ($($one.Name))"; Address = $one.IPAddress })
    }
    $known = @{ networks = 'Name', 'Type', 'Subnets', 'NetworkAdapterName'; endpoints = 'Name', 'VirtualNetwork', 'IPAddress', 'GatewayAddress' }
    if ($action -or ($Body.Keys | Where-Object { $_ -notin $known[$kind] })) { throw 'The parameter is incorrect.' }
    if ($all | Where-Object Name -EQ $Body.Name) { throw 'The object already exists.' }
    if ($kind -eq 'endpoints' -and $Body.VirtualNetwork -notin (Read-Lab 'hns-networks').ID) { throw 'Element not found.' }
    if ($kind -eq 'networks') {
        if (Test-Fault 'hns-not-ready') { throw 'An adapter was not found.' }
        if ((Read-Lab 'features').'Microsoft-Hyper-V' -ne 'Enabled') { throw 'The virtual switch is not installed.' }
        if ($Body.Type -ne 'L2Bridge' -or $Body.NetworkAdapterName -ne 'Ethernet') { throw 'An adapter was not found.' }
        Move-Address 12 'vEthernet (Ethernet)'
        $Body.ManagementIP = $Settings.address
    }
    $Body.ID = "$([guid]::NewGuid())"
    Save-Lab "hns-$kind" ($all + $Body)
    $Body
}

class VmCompute {
    static [int] HNSCall([string] $Method, [string] $Path, [string] $Request, [ref] $Response) {
        try { $answer = @{ Success = $true; Output = Invoke-HnsShim $Method $Path ($Request ? (ConvertFrom-Json $Request -AsHashtable) : $null) } }
        catch { $answer = @{ Success = $false; Error = "$_" } }
        $Response.Value = ConvertTo-Json $answer -Depth 9
        return 0
    }
}

# vmcompute.dll is the only thing that a script may import.
function Add-Type {
    [CmdletBinding()] param([string] $Namespace, [string] $Name, [Parameter(Mandatory)] [string] $MemberDefinition, [switch] $PassThru)
    if ($MemberDefinition -notmatch '(?s)DllImport\("vmcompute\.dll".* HNSCall\(') { throw 'Unable to load the DLL' }
    if ($PassThru) { [VmCompute] }
}
