package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/seatlease/seatlease/internal/access"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/pool"
)

func rulesRoutes(s *Service, api huma.API) {
	adminRoute(s, api, access.Viewer, huma.Operation{
		Method: http.MethodGet, Path: "/licenses/{id}/rules",
		OperationID: "showRules", Summary: "Show a license's rules",
	}, s.showRules)
	adminRoute(s, api, access.Manager, huma.Operation{
		Method: http.MethodPut, Path: "/licenses/{id}/rules",
		OperationID: "setRules", Summary: "Replace a license's rules",
	}, s.setRules)
}

// Rules are what a customer decides about its own license. They only narrow what the vendor sold.
type Rules struct {
	Groups      []Group `json:"groups" required:"false" doc:"Up to 16. The first that matches takes a holder."`
	IdleSeconds int     `json:"idle_seconds,omitempty" minimum:"0" maximum:"31622400" doc:"A lease whose application reports a longer idleness ends, if its seats are wanted. Default: 0, never."`
}

// Group is some holders, and their terms.
type Group struct {
	Name             string         `json:"name" example:"ci" doc:"Spelled like a feature's."`
	Holders          []string       `json:"holders" nullable:"false" doc:"Patterns for holders' names, with * for any text and ? for one character. A name is its holder's own claim."`
	Reserve          map[string]int `json:"reserve,omitempty" doc:"Seats, by feature, that no one else may take. The license's own are named default."`
	Max              map[string]int `json:"max,omitempty" doc:"The most seats, by feature, that the group may hold. * is any feature not named, and 0 denies it."`
	MaxBorrowSeconds *int           `json:"max_borrow_seconds,omitempty" minimum:"0" maximum:"31622400" doc:"The longest loan, if less than the license's. 0 denies borrowing."`
}

func rulesView(groups []license.Group, idleSeconds int) Rules {
	return Rules{Groups: views(groups, func(g license.Group) Group { return Group(g) }), IdleSeconds: idleSeconds}
}

func taggedRules(p pool.Pool) *tagged[Rules] {
	return &tagged[Rules]{p.RulesETag(), rulesView(p.Groups.List, p.IdleSeconds)}
}

func (s *Service) showRules(ctx context.Context, in *LicensePath) (*tagged[Rules], error) {
	found, err := s.Pools.Find(ctx, in.ID)
	return taggedRules(found), err
}

type setRulesInput struct {
	LicensePath
	Conditional
	Body Rules
}

func (s *Service) setRules(ctx context.Context, in *setRulesInput) (*tagged[Rules], error) {
	groups := views(in.Body.Groups, func(g Group) license.Group { return license.Group(g) })
	status, previous, err := s.Pools.SetRules(ctx, in.ID, license.Rules{Groups: groups, IdleSeconds: in.Body.IdleSeconds}, in.condition())
	if err == nil {
		replaced(ctx, rulesView(previous.Groups, previous.IdleSeconds))
	}
	return taggedRules(status.Pool), err
}
