package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/seatlease/seatlease/internal/access"
	"github.com/seatlease/seatlease/internal/lib/textfile"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/site"
	"github.com/seatlease/seatlease/internal/table"
)

// lendingRoutes are those of a vendor with sites.
func lendingRoutes(s *Service, api huma.API) {
	adminRoute(s, api, access.Viewer, huma.Operation{
		Method: http.MethodGet, Path: "/licenses/{id}/sites",
		OperationID: "listSites", Summary: "List the sites to which a license is lent",
	}, s.listSites)
	adminRoute(s, api, access.Admin, huma.Operation{
		Method: http.MethodPut, Path: "/licenses/{id}/sites/{name}",
		OperationID: "issueSite", Summary: "Lend seats to a site, or change what it has, and get its file",
	}, s.issueSite)
	adminRoute(s, api, access.Admin, huma.Operation{
		Method: http.MethodDelete, Path: "/licenses/{id}/sites/{name}",
		OperationID: "endSite", Summary: "Give a site no further certificate",
	}, s.endSite)
	route(api, "", huma.Operation{
		Method: http.MethodPost, Path: site.RenewalPath,
		OperationID: "renewSite", Summary: "Get a connected site's next certificate", Tags: []string{"Sites"},
	}, s.renewSite)
}

// SiteOrder lends seats to a site. It has until, or else lasts_seconds and vendor_url.
type SiteOrder struct {
	Request    string         `json:"request" doc:"The site's request file."`
	Features   map[string]int `json:"features" doc:"Its share: seats by feature. The license's own are named default."`
	AnyMachine bool           `json:"any_machine,omitempty" doc:"Binds the certificate to the site's key alone."`
	Loans      bool           `json:"loans,omitempty" doc:"Lets the site make loans, as the license allows them."`

	Until        *time.Time `json:"until,omitempty" nullable:"false" doc:"For an offline site: when its certificate ends, if the license has not by then."`
	LastsSeconds int        `json:"lasts_seconds,omitempty" minimum:"4" maximum:"31622400" doc:"For a connected site: the length of each certificate."`
	VendorURL    string     `json:"vendor_url,omitempty" maxLength:"256" doc:"For a connected site: this service's address, as the site reaches it."`
}

// Site is a service to which seats are lent.
type Site struct {
	Name       string         `json:"name"`
	Features   map[string]int `json:"features" doc:"Its share: the seats of its latest certificate."`
	ExpiresAt  time.Time      `json:"expires_at" doc:"When that certificate ends."`
	LastSeenAt *time.Time     `json:"last_seen_at" doc:"Its latest renewal."`

	Lent      map[string]int `json:"lent" doc:"What is counted for it now: the most that any of its unexpired certificates gives."`
	LentUntil time.Time      `json:"lent_until" doc:"When the last of those stops being counted, unless there is another."`

	LastsSeconds int    `json:"lasts_seconds,omitempty" doc:"Left out for an offline site."`
	VendorURL    string `json:"vendor_url,omitempty" doc:"Where a connected site renews."`
	AnyMachine   bool   `json:"any_machine,omitempty"`
	Loans        bool   `json:"loans,omitempty"`
	Silent       bool   `json:"silent,omitempty" doc:"It is connected, and half of its certificate has passed without a renewal."`
	Ended        bool   `json:"ended,omitempty" doc:"It is listed until its certificates have run out."`
}

func (s *Service) siteView(lent license.Site) Site {
	view := Site{
		Name: lent.Name, Features: lent.Share, ExpiresAt: lent.Latest().EndsAt.UTC(), Lent: lent.LentAt(table.At(s.Now())),
		LastsSeconds: lent.LastsSeconds, VendorURL: lent.VendorURL, AnyMachine: lent.Machine == "", Loans: lent.Loans, Ended: lent.Ended,
		Silent: lent.IsRenewed() && table.At(s.Now()) >= lent.SilentAt(),
	}
	for _, issued := range lent.Issued {
		if until := issued.CountedUntil.UTC(); until.After(view.LentUntil) {
			view.LentUntil = until
		}
	}
	if lent.LastSeenAt != 0 {
		view.LastSeenAt = new(lent.LastSeenAt.UTC())
	}
	return view
}

// SiteList is all of a license's sites.
type SiteList struct {
	Sites []Site `json:"sites" nullable:"false"`
}

func (s *Service) listSites(ctx context.Context, in *LicensePath) (*answer[SiteList], error) {
	sites, err := s.Sites.List(ctx, in.ID)
	return &answer[SiteList]{SiteList{views(sites, s.siteView)}}, err
}

// SitePath addresses a site.
type SitePath struct {
	LicensePath
	Name string `path:"name" maxLength:"64" doc:"Spelled like a feature's."`
}

// IssuedSite is a site, and the file that it is to install.
type IssuedSite struct {
	Site
	site.File
}

type issueSiteInput struct {
	SitePath
	Body SiteOrder
}

func (s *Service) issueSite(ctx context.Context, in *issueSiteInput) (*answer[IssuedSite], error) {
	order := site.Order{
		Name: in.Name, RequestFile: textfile.Decode(in.Body.Request), Share: in.Body.Features, AnyMachine: in.Body.AnyMachine, Loans: in.Body.Loans,
		LastsSeconds: in.Body.LastsSeconds, VendorURL: in.Body.VendorURL,
	}
	if in.Body.Until != nil {
		order.Until = new(table.At(*in.Body.Until))
	}
	in.Body.Request = "" // The record of changes has no use for it.
	adminRequestOf(ctx).change.LentBefore = s.Sites.Lending(ctx, in.ID)
	_, issued, file, err := s.Sites.Issue(ctx, in.ID, order)
	if err != nil {
		return nil, err
	}
	return &answer[IssuedSite]{IssuedSite{s.siteView(issued), site.File{File: file}}}, nil
}

type endSiteInput struct {
	SitePath
	Force bool `query:"force" doc:"Frees its seats now, for a server that is dead. It stops no server that still runs."`
}

func (s *Service) endSite(ctx context.Context, in *endSiteInput) (*struct{}, error) {
	if in.Force {
		adminRequestOf(ctx).change.Request = `{"force":true}`
	}
	adminRequestOf(ctx).change.LentBefore = s.Sites.Lending(ctx, in.ID)
	_, err := s.Sites.End(ctx, in.ID, in.Name, in.Force)
	return nil, err
}

func (s *Service) renewSite(ctx context.Context, in *struct{ Body site.RenewalBody }) (*answer[site.Renewed], error) {
	renewed, err := s.Sites.GrantRenewal(ctx, in.Body.Request)
	return &answer[site.Renewed]{renewed}, err
}
