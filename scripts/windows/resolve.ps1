# Sends one DNS query from this node. Prints the answer, if one comes.
# Inputs: SERVER, QUERY (base64), PATIENCE (seconds)

$client = New-Object Net.Sockets.UdpClient
try {
    $client.Client.ReceiveTimeout = [int] ([double] $In.PATIENCE * 1000)
    $client.Connect($In.SERVER, 53)
    $query = [Convert]::FromBase64String($In.QUERY)
    $null = $client.Send($query, $query.Length)
    $from = New-Object Net.IPEndPoint ([Net.IPAddress]::Any), 0
    [Convert]::ToBase64String($client.Receive([ref] $from))
} catch [Net.Sockets.SocketException] {
    return
} finally { $client.Close() }
