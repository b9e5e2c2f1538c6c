// The lab's libvirt plugin: the real Terraform provider, under the names that the Pulumi SDK uses.
package main

import (
	"github.com/dmacvicar/terraform-provider-libvirt/libvirt"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	shim "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim/sdk-v2"
)

func main() {
	uri := &tfbridge.SchemaInfo{Default: &tfbridge.DefaultInfo{EnvVars: []string{"LIBVIRT_DEFAULT_URI"}}}
	info := tfbridge.ProviderInfo{
		Name:   "libvirt",
		P:      shim.NewProvider(libvirt.Provider()),
		Config: map[string]*tfbridge.SchemaInfo{"uri": uri},
		Resources: map[string]*tfbridge.ResourceInfo{
			"libvirt_cloudinit_disk": {Tok: "libvirt:index/cloudInitDisk:CloudInitDisk"},
			"libvirt_domain":         {Tok: "libvirt:index/domain:Domain"},
			"libvirt_network":        {Tok: "libvirt:index/network:Network"},
			"libvirt_pool":           {Tok: "libvirt:index/pool:Pool"},
			"libvirt_volume":         {Tok: "libvirt:index/volume:Volume"},
		},
	}
	info.SetAutonaming(255, "-")
	tfbridge.Main("libvirt", "0.5.4", info, []byte("{}"))
}
