// Package ec2 has the names that kube-router needs in order to compile, and reaches no EC2.
package ec2

import (
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

type Client struct{}

type ModifyInstanceAttributeInput struct {
	InstanceId      *string
	SourceDestCheck *types.AttributeBooleanValue
}

func NewFromConfig(any) Client { return Client{} }

func (Client) ModifyInstanceAttribute(any, *ModifyInstanceAttributeInput) (any, error) {
	return nil, errors.ErrUnsupported
}
