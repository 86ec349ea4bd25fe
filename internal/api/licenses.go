package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/sync/errgroup"

	"github.com/seatlease/seatlease/internal/access"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/pool"
	"github.com/seatlease/seatlease/internal/table"
)

func licenseRoutes(s *Service, api huma.API) {
	adminRoute(s, api, access.Admin, huma.Operation{
		Method: http.MethodPost, Path: "/licenses", DefaultStatus: http.StatusCreated,
		OperationID: "createLicense", Summary: "Create a license",
		Responses: alsoAnswers[License](api, http.StatusOK, "A license with this reference exists. It is returned unchanged."),
	}, s.createLicense)
	adminRoute(s, api, access.Viewer, huma.Operation{
		Method: http.MethodGet, Path: "/licenses",
		OperationID: "listLicenses", Summary: "List licenses",
	}, s.listLicenses)
	adminRoute(s, api, access.Viewer, huma.Operation{
		Method: http.MethodGet, Path: "/licenses/{id}",
		OperationID: "showLicense", Summary: "Show a license",
	}, s.showLicense)
	adminRoute(s, api, access.Admin, huma.Operation{
		Method: http.MethodPatch, Path: "/licenses/{id}",
		OperationID: "changeLicense", Summary: "Change a license",
	}, s.changeLicense)
	adminRoute(s, api, access.Admin, huma.Operation{
		Method: http.MethodDelete, Path: "/licenses/{id}",
		OperationID: "deleteLicense", Summary: "Delete a license and end its leases",
	}, s.deleteLicense)
	adminRoute(s, api, access.Admin, huma.Operation{
		Method: http.MethodGet, Path: "/licenses/{id}/key",
		OperationID: "showKey", Summary: "Show a license's key",
	}, s.showKey)
	adminRoute(s, api, access.Admin, huma.Operation{
		Method: http.MethodPost, Path: "/licenses/{id}/key",
		OperationID: "replaceKey", Summary: "Replace a license's key, and end the leases taken with the old one",
	}, s.replaceKey)
}

// LicensePath addresses a license.
type LicensePath struct {
	ID string `path:"id"`
}

// Resolve implements [huma.Resolver]. What cannot be an id becomes one that no
// license has, so that it reaches neither a key in the store nor a log.
func (p *LicensePath) Resolve(huma.Context) []error {
	p.ID, _ = license.ParseID(p.ID)
	return nil
}

type createdLicense struct {
	Status int
	Body   License
}

func (s *Service) createLicense(ctx context.Context, in *struct{ Body NewLicense }) (*createdLicense, error) {
	var terms license.Terms
	if err := cmp.Or(in.Body.check(), in.Body.applyTo(&terms)); err != nil {
		return nil, err
	}
	lic, created, err := s.Pools.Create(ctx, in.Body.Reference, terms)
	if err != nil {
		return nil, err
	}
	out := &createdLicense{http.StatusCreated, licenseView(pool.Status{Pool: pool.Pool{License: lic}})}
	change := &adminRequestOf(ctx).change
	change.License = lic.ID
	change.SetSeats(lic.Terms)
	if !created {
		adminRequestOf(ctx).unchanged()
		out.Status = http.StatusOK
		if out.Body, err = s.viewLicense(ctx, lic.ID); err != nil {
			return nil, err
		}
	}
	key, err := s.Licenses.Key(lic)
	if err != nil {
		return nil, err
	}
	out.Body.Key = key.Reveal()
	return out, nil
}

type listLicensesInput struct {
	Page
	Reference string `query:"reference" maxLength:"256" doc:"Lists only the license that has this reference."`
}

// Resolve keeps a script whose variable is empty from acting on every license.
func (in *listLicensesInput) Resolve(ctx huma.Context) []error {
	if url := ctx.URL(); in.Reference == "" && url.Query().Has("reference") {
		return []error{&huma.ErrorDetail{Location: "query.reference", Message: "must not be empty"}}
	}
	return nil
}

const (
	// maxLicensePage keeps a page of the largest licenses within what Lambda can return.
	maxLicensePage = 150
	parallelViews  = 8
)

func (s *Service) listLicenses(ctx context.Context, in *listLicensesInput) (*answer[LicenseList], error) {
	ids, next, err := s.selectLicenses(ctx, in)
	if err != nil {
		return nil, err
	}
	list := make([]License, len(ids))
	var reads errgroup.Group
	reads.SetLimit(parallelViews)
	for i, id := range ids {
		reads.Go(func() (err error) {
			if list[i], err = s.viewLicense(ctx, id); errors.Is(err, license.ErrNotFound) {
				return nil // the index is behind
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, func(l License) bool { return l.ID == "" })
	return &answer[LicenseList]{LicenseList{Licenses: list, NextCursor: next}}, nil
}

func (s *Service) selectLicenses(ctx context.Context, in *listLicensesInput) (ids []string, next string, err error) {
	only := adminRequestOf(ctx).token.License
	switch {
	case in.Reference == "" && only != "":
		return []string{only}, "", nil
	case in.Reference == "":
		return s.Licenses.List(ctx, in.Cursor, min(in.Limit, maxLicensePage))
	}
	lic, err := s.Licenses.Find(ctx, in.Reference)
	if errors.Is(err, license.ErrNotFound) || err == nil && only != "" && lic.ID != only {
		return nil, "", nil
	}
	return []string{lic.ID}, "", err
}

func (s *Service) viewLicense(ctx context.Context, id string) (License, error) {
	status, err := s.Pools.Status(ctx, id)
	if err != nil {
		return License{}, err
	}
	view := licenseView(status)
	view.Certificate, err = s.certificateView(ctx, status.License)
	return view, err
}

func (s *Service) showLicense(ctx context.Context, in *LicensePath) (*answer[License], error) {
	view, err := s.viewLicense(ctx, in.ID)
	return &answer[License]{view}, err
}

type changeLicenseInput struct {
	LicensePath
	Body Terms
}

func (s *Service) changeLicense(ctx context.Context, in *changeLicenseInput) (*answer[License], error) {
	if err := in.Body.check(); err != nil {
		return nil, err
	}
	status, err := s.Pools.Change(ctx, in.ID, in.Body.applyTo)
	if err == nil && (in.Body.Seats.Given || in.Body.Overdraft.Given || in.Body.Features.Given) {
		adminRequestOf(ctx).change.SetSeats(status.Terms)
	}
	return &answer[License]{licenseView(status)}, err
}

func (s *Service) deleteLicense(ctx context.Context, in *LicensePath) (*struct{}, error) {
	return nil, s.Pools.Delete(ctx, in.ID)
}

func (s *Service) showKey(ctx context.Context, in *LicensePath) (*answer[LicenseKey], error) {
	lic, err := table.Retry(ctx, func() (license.License, error) { return s.Licenses.Get(ctx, in.ID) })
	if err != nil {
		return nil, err
	}
	key, err := s.Licenses.Key(lic)
	if err != nil {
		return nil, err
	}
	return &answer[LicenseKey]{LicenseKey{key.Reveal()}}, nil
}

type replaceKeyInput struct {
	LicensePath
	Body *struct{} // so that a key which someone sends is refused, not ignored
}

func (s *Service) replaceKey(ctx context.Context, in *replaceKeyInput) (*answer[LicenseKey], error) {
	if err := s.Pools.ReplaceKey(ctx, in.ID); err != nil {
		return nil, err
	}
	return s.showKey(ctx, &in.LicensePath)
}
