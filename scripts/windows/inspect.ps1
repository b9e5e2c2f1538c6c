# Prints what the host is, as NAME=VALUE lines. Changes nothing.

Lock-Host
foreach ($name in 'cluster', 'node', 'phase', 'prepared', 'configured') { "$name=$(Get-State $name)" }
"occupied=$(if ([IO.File]::Exists($KubeletKubeconfig)) { 'yes' })"
"kubelet=$(if (Test-Running 'kubelet') { 'active' } else { 'inactive' })"
"boot=$(Get-BootId)"

if ((Read-Text 'C:/var/lib/kubelet/pki/kubelet-client-current.pem') -match '-BEGIN CERTIFICATE-+([^-]+)') {
    $certificate = [Security.Cryptography.X509Certificates.X509Certificate2]::new([Convert]::FromBase64String($Matches[1]))
    "kubelet_expires=$(([DateTimeOffset] $certificate.NotAfter).ToUnixTimeSeconds())"
}
"time=$([DateTimeOffset]::UtcNow.ToUnixTimeSeconds())"
