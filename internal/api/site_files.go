package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/seatlease/seatlease/internal/access"
	"github.com/seatlease/seatlease/internal/lib/textfile"
	"github.com/seatlease/seatlease/internal/license"
)

// siteRoutes are those by which a service becomes a vendor's site.
func siteRoutes(s *Service, api huma.API) {
	adminRoute(s, api, access.Admin, huma.Operation{
		Method: http.MethodGet, Path: "/site/request",
		OperationID: "requestSite", Summary: "Get the request with which this service becomes a site",
	}, s.requestSite)
	adminRoute(s, api, access.Admin, huma.Operation{
		Method: http.MethodPost, Path: "/site/files",
		OperationID: "installSite", Summary: "Serve a license under a vendor's site file",
	}, s.installSite)
}

// SiteRequest is what a service sends to a vendor to become its site.
type SiteRequest struct {
	Request    string `json:"request" doc:"The request file. It holds no secret."`
	HasMachine bool   `json:"has_machine" doc:"If not, the vendor must allow any machine."`
}

func (s *Service) requestSite(context.Context, *struct{}) (*answer[SiteRequest], error) {
	request, err := s.Sites.Request()
	return &answer[SiteRequest]{SiteRequest{request, s.Licenses.Identity.Machine != ""}}, err
}

// Installation is a site file to install.
type Installation struct {
	File         string `json:"file"`
	NewVendorKey bool   `json:"new_vendor_key,omitempty" doc:"Allows a file that none of the installed one's keys has signed."`
}

func (s *Service) installSite(ctx context.Context, in *struct{ Body Installation }) (*answer[License], error) {
	lic, changed, err := s.Sites.Install(ctx, textfile.Decode(in.Body.File), in.Body.NewVendorKey)
	in.Body.File = "" // The record of changes has no use for it.
	v := adminRequestOf(ctx)
	if !changed {
		v.unchanged()
	}
	if err != nil {
		return nil, err
	}
	v.change.License, v.change.Subject = lic.ID, lic.Installed.Site
	v.change.SetSeats(lic.Terms)
	view, err := s.viewLicense(ctx, lic.ID)
	return &answer[License]{view}, err
}

// Certificate is where a license at a site comes from.
type Certificate struct {
	Site       string    `json:"site" doc:"This service's name at the vendor."`
	IssuedAt   time.Time `json:"issued_at"`
	ExpiresAt  time.Time `json:"expires_at" doc:"When the site stops serving the license, unless it gets another certificate."`
	VendorURL  string    `json:"vendor_url,omitempty" doc:"Where it is renewed. Left out for an offline site."`
	VendorKeys []string  `json:"vendor_keys" nullable:"false" doc:"The ids of the keys that have signed it. Applications must pin one of them."`
	AnyMachine bool      `json:"any_machine,omitempty"`
	Warning    string    `json:"warning,omitempty" doc:"What the administrator should see to: it ends soon, has ended, or is not being renewed."`
}

func (s *Service) certificateView(ctx context.Context, lic license.License) (*Certificate, error) {
	c := lic.Installed
	if c == nil {
		return nil, nil
	}
	warning, err := s.Sites.Warning(ctx, lic)
	view := &Certificate{Site: c.Site, IssuedAt: c.Issued(), ExpiresAt: c.End(), VendorKeys: c.VendorKeys, AnyMachine: c.Machine == "", Warning: warning}
	if c.Renewal != nil {
		view.VendorURL = c.Renewal.URL
	}
	return view, err
}
