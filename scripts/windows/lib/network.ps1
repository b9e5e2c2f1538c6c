# The `routed` pod network, in the Host Networking Service. win-bridge attaches pods to it, but does not make it.
# $Plan is network.json: Name, Address, Subnet, Gateway, HostAddress, and Routes (each a Subnet and its Via).

function Invoke-Hns([string] $Method, [string] $Path, [hashtable] $Body) {
    # Windows has no cmdlet that makes a network. This is the call that hcsshim makes.
    if (-not (Test-Path -Path 'variable:global:HnsApi')) {
        $global:HnsApi = Add-Type -Namespace Kubehatch -Name Hns -PassThru -MemberDefinition @'
[DllImport("vmcompute.dll", CharSet = CharSet.Unicode)]
public static extern int HNSCall(string method, string path, string request, out string response);
'@
    }
    $request, $response = '', ''
    if ($Body) { $request = ConvertTo-Json -InputObject $Body -Depth 5 -Compress }
    $status = $global:HnsApi::HNSCall($Method, $Path, $request, [ref] $response)
    if ($status -lt 0) { throw ('HNS failed {0} {1} with 0x{2:x8}' -f $Method, $Path, $status) }
    $answer = ConvertFrom-Json -InputObject $response
    if (-not $answer.Success) { throw "HNS refused $Method ${Path}: $($answer.Error)" }
    $answer.Output
}

function Find-Hns([string] $Kind, [string] $Name) { Invoke-Hns 'GET' "/$Kind/" | Where-Object { $_.Name -eq $Name } }

# Interfaces are found by address: a virtual switch gives them new names and numbers.
function Find-Address([string] $Address) {
    Get-NetIPAddress -AddressFamily IPv4 | Where-Object { $_.IPAddress -eq $Address } | Select-Object -First 1
}

# The host's address moves when the virtual switch comes or goes, and some builds lose a static one on the way.
function Invoke-SwitchChange($Plan, [scriptblock] $Change) {
    if (-not (Wait-Until 60 { Find-Address $Plan.Address })) { throw "no interface has the address $($Plan.Address)" }
    $before = Find-Address $Plan.Address
    $mac = (Get-NetAdapter -InterfaceIndex $before.InterfaceIndex).MacAddress
    $servers = (Get-DnsClientServerAddress -InterfaceIndex $before.InterfaceIndex -AddressFamily IPv4).ServerAddresses
    $default = Get-NetRoute -AddressFamily IPv4 |
        Where-Object { $_.DestinationPrefix -eq '0.0.0.0/0' -and $_.InterfaceIndex -eq $before.InterfaceIndex } |
        Select-Object -First 1
    $null = & $Change $before
    if (Wait-Until 20 { Find-Address $Plan.Address }) { return }
    if ($before.PrefixOrigin -ne 'Manual') { throw "DHCP has not given $($Plan.Address) back since the virtual switch changed" }

    Show-Progress "restoring the address $($Plan.Address)"
    $withIp = @(Get-NetIPInterface -AddressFamily IPv4 | ForEach-Object { $_.InterfaceIndex })
    $index = @(Get-NetAdapter | Where-Object { $_.MacAddress -eq $mac -and $_.InterfaceIndex -in $withIp })[0].InterfaceIndex
    $gateway = if ($default) { @{ DefaultGateway = $default.NextHop } } else { @{} }
    $null = New-NetIPAddress -InterfaceIndex $index -IPAddress $Plan.Address -PrefixLength $before.PrefixLength @gateway
    if ($servers) { Set-DnsClientServerAddress -InterfaceIndex $index -ServerAddresses $servers }
}

function Remove-PodNetwork($Plan) {
    if (-not ($network = Find-Hns 'networks' $Plan.Name)) { return }
    Invoke-SwitchChange $Plan { Invoke-Hns 'DELETE' "/networks/$($network.ID)" }
}

function Confirm-PodNetwork($Plan) {
    $network = Find-Hns 'networks' $Plan.Name
    if ($network -and $Plan.Subnet -notin $network.Subnets.AddressPrefix) { Remove-PodNetwork $Plan }
    if (-not (Find-Hns 'networks' $Plan.Name)) {
        Show-Progress 'making the virtual switch'
        Invoke-SwitchChange $Plan {
            param($Before)
            $wanted = @{ Name = $Plan.Name; Type = 'L2Bridge' }
            $wanted.Subnets = @(@{ AddressPrefix = $Plan.Subnet; GatewayAddress = $Plan.Gateway })
            # On a host with a switch already, HNS must find the physical adapter by itself.
            if ($Before.InterfaceAlias -notlike 'vEthernet*') { $wanted.NetworkAdapterName = $Before.InterfaceAlias }
            Invoke-Hns 'POST' '/networks/' $wanted
        }
    }
    if (-not (Wait-Until 60 { (Find-Hns 'networks' $Plan.Name).ManagementIP -and (Find-Address $Plan.Address) })) {
        throw "the network $($Plan.Name) got no management address"
    }
}

# The pods' gateway. After a reboot HNS may still list it, although its interface is gone.
function Confirm-HostEndpoint($Plan) {
    if (Find-Address $Plan.HostAddress) { return }
    # kube-proxy looks for an endpoint of the network's name.
    foreach ($stale in @(Find-Hns 'endpoints' $Plan.Name)) { $null = Invoke-Hns 'DELETE' "/endpoints/$($stale.ID)" }
    $endpoint = Invoke-Hns 'POST' '/endpoints/' @{
        Name = $Plan.Name
        VirtualNetwork = (Find-Hns 'networks' $Plan.Name).ID
        IPAddress = $Plan.HostAddress
        GatewayAddress = '0.0.0.0'
    }
    $null = Invoke-Hns 'POST' "/endpoints/$($endpoint.ID)/attach" @{ SystemType = 'Host'; CompartmentId = 1 }
    if (-not (Wait-Until 30 { Find-Address $Plan.HostAddress })) { throw "no interface got the address $($Plan.HostAddress)" }
}

function Confirm-Routes($Plan) {
    foreach ($address in $Plan.HostAddress, $Plan.Address) {
        $index = (Find-Address $address).InterfaceIndex
        Set-NetIPInterface -InterfaceIndex $index -AddressFamily IPv4 -Forwarding Enabled
    }
    $present = @{}
    Get-NetRoute -AddressFamily IPv4 | ForEach-Object { $present[$_.DestinationPrefix] = $true }
    foreach ($route in $Plan.Routes) {
        if ($present[$route.Subnet]) { continue }
        $null = New-NetRoute -DestinationPrefix $route.Subnet -NextHop $route.Via -InterfaceIndex $index -PolicyStore ActiveStore
    }
}
