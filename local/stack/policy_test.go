package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/local/stack/template"
)

// checkPolicies holds the template to exactly what the functions' calls needed.
func checkPolicies(t *testing.T, cfg config, s *stack, needed []template.Permission) {
	source, err := cfg.readTemplate()
	expect.OK(t, err)
	allowedAfter := func(t *testing.T, edits ...string) (allowed []template.Permission) {
		edited, err := template.Parse([]byte(strings.NewReplacer(edits...).Replace(string(source))))
		expect.OK(t, err)
		edited.Values = s.template.Values
		functions, err := edited.Functions()
		expect.OK(t, err)
		for _, f := range functions {
			permissions, err := f.Permissions()
			expect.OK(t, err)
			allowed = append(allowed, permissions...)
		}
		if !cfg.secretsManager {
			return slices.DeleteFunc(allowed, func(p template.Permission) bool { return strings.HasPrefix(p.Action, "secretsmanager:") })
		}
		return allowed
	}

	t.Run("allow every call", func(t *testing.T) {
		if denied := notAmong(needed, allowedAfter(t)); denied != "" {
			t.Errorf("AWS would deny:\n%s", denied)
		}
	})
	t.Run("allow nothing else", func(t *testing.T) {
		if unused := notAmong(allowedAfter(t), needed); unused != "" {
			t.Errorf("remove from the template, or add a step that uses:\n%s", unused)
		}
	})
	t.Run("are found out when wrong", func(t *testing.T) {
		table := tableARN(cfg.table)
		wrong := allowedAfter(t, "dynamodb:ConditionCheckItem", "dynamodb:Scan", "/index/byTime", "/index/other")
		expect.Contains(t, notAmong(needed, wrong),
			"CheckoutFunction dynamodb:ConditionCheckItem on "+table,
			"ReaperFunction dynamodb:Query on "+table+"/index/byTime")
		expect.Contains(t, notAmong(wrong, needed), "CheckoutFunction dynamodb:Scan on "+table)
	})
}

// notAmong lists the permissions that others lacks, one to a line.
func notAmong(permissions, others []template.Permission) string {
	var lines []string
	for _, p := range permissions {
		if !slices.Contains(others, p) {
			lines = append(lines, p.String())
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
