package template

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Permission is one action of one function on one resource.
type Permission struct {
	Function, Action, Resource string
	Partition                  string // if set, only on the items with this partition key
}

func (p Permission) String() string {
	text := p.Function + " " + p.Action + " on " + p.Resource
	if p.Partition != "" {
		text += ", partition " + p.Partition
	}
	return text
}

// Allows reports whether p is enough for a call that needs the other.
func (p Permission) Allows(needed Permission) bool {
	if p.Partition == "" {
		needed.Partition = ""
	}
	return p == needed
}

type policy struct {
	Statements []struct {
		Sid       string               `yaml:"Sid"`
		Effect    string               `yaml:"Effect"`
		Actions   oneOrMore            `yaml:"Action"`
		Resources oneOrMore            `yaml:"Resource"`
		Condition condition            `yaml:"Condition"`
		Other     map[string]yaml.Node `yaml:",inline"`
	} `yaml:"Statement"`
}

// condition holds values by operator and key.
type condition map[string]map[string]oneOrMore

// partitions returns those to which a statement is limited, or one empty name if it is not.
func (c condition) partitions() ([]string, error) {
	if len(c) == 0 {
		return []string{""}, nil
	}
	keys := c["ForAllValues:StringEquals"]
	partitions := keys["dynamodb:LeadingKeys"]
	if len(c) > 1 || len(keys) > 1 || len(partitions) == 0 {
		return nil, errors.New("a condition may only be ForAllValues:StringEquals on dynamodb:LeadingKeys")
	}
	return partitions, nil
}

type oneOrMore []string

func (o *oneOrMore) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*o = oneOrMore{node.Value}
		return nil
	}
	return node.Decode((*[]string)(o))
}

// Permissions returns all that the function's policies allow. It does not expand wildcards.
func (f Function) Permissions() (allowed []Permission, err error) {
	var policies []policy
	if err := f.policies.Decode(&policies); err != nil {
		return nil, fmt.Errorf("%s: %w", f.ID, err)
	}
	for _, p := range policies {
		if len(p.Statements) == 0 {
			return nil, fmt.Errorf("%s: a policy without statements is not supported", f.ID)
		}
		for _, s := range p.Statements {
			if s.Effect != "Allow" || len(s.Other) > 0 {
				return nil, fmt.Errorf("%s: a statement may only allow an Action on a Resource", f.ID)
			}
			partitions, err := s.Condition.partitions()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f.ID, err)
			}
			for _, action := range s.Actions {
				for _, resource := range s.Resources {
					for _, partition := range partitions {
						allowed = append(allowed, Permission{f.ID, action, resource, partition})
					}
				}
			}
		}
	}
	return allowed, nil
}
