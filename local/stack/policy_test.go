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
	t.Run("allow every call", func(t *testing.T) {
		if denied := denied(needed, allowedAfter(t, cfg, s)); denied != "" {
			t.Errorf("AWS would deny:\n%s", denied)
		}
	})
	t.Run("allow nothing else", func(t *testing.T) {
		if unused := unused(allowedAfter(t, cfg, s), needed); unused != "" {
			t.Errorf("remove from the template, or add a step that uses:\n%s", unused)
		}
	})
	t.Run("are found out when wrong", func(t *testing.T) {
		table := tableARN(cfg.table)
		wrong := allowedAfter(t, cfg, s, "dynamodb:ConditionCheckItem", "dynamodb:Scan", "/index/byTime", "/index/other", "[format]", "[other]")
		expect.Contains(t, denied(needed, wrong),
			"CheckoutFunction dynamodb:ConditionCheckItem on "+table,
			"ReaperFunction dynamodb:Query on "+table+"/index/byTime",
			"MeterFunction dynamodb:UpdateItem on "+table+", partition format")
		expect.Contains(t, unused(wrong, needed),
			"CheckoutFunction dynamodb:Scan on "+table,
			"MeterFunction dynamodb:UpdateItem on "+table+", partition other")
	})
}

// allowedAfter returns what a stack's template allows, once pairs of old and new text are replaced in it.
func allowedAfter(t *testing.T, cfg config, s *stack, edits ...string) (allowed []template.Permission) {
	t.Helper()
	source, err := cfg.readTemplate()
	expect.OK(t, err)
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

// denied lists what is needed and not allowed.
func denied(needed, allowed []template.Permission) string {
	return listExcept(needed, func(need template.Permission) bool {
		return slices.ContainsFunc(allowed, func(p template.Permission) bool { return p.Allows(need) })
	})
}

// unused lists what is allowed and not needed.
func unused(allowed, needed []template.Permission) string {
	return listExcept(allowed, func(p template.Permission) bool { return slices.ContainsFunc(needed, p.Allows) })
}

func listExcept(permissions []template.Permission, skip func(template.Permission) bool) string {
	var lines []string
	for _, p := range permissions {
		if !skip(p) {
			lines = append(lines, p.String())
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
