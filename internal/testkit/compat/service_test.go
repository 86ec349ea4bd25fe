package compat_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seatlease/seatlease/internal/backup"
	"github.com/seatlease/seatlease/internal/host"
	"github.com/seatlease/seatlease/internal/signing"
	"github.com/seatlease/seatlease/internal/table"
	"github.com/seatlease/seatlease/internal/table/bolt"
	"github.com/seatlease/seatlease/internal/table/dynamo"
	"github.com/seatlease/seatlease/internal/testkit/apitest"
	"github.com/seatlease/seatlease/internal/testkit/compat"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/internal/testkit/tabletest"
	"github.com/seatlease/seatlease/pkg/client"
)

// service is today's code on the release's data. Its methods take the names in [compat.Issued].
type service struct {
	compat.Issued
	t         *testing.T
	server    *apitest.Server
	rootToken string
}

// eachCopy runs test on the release's data folder, and on its export in each store.
//
// The clock starts where the release stopped. [tabletest.EachStore] starts from
// today, when the leases may have lapsed and the history may be purged.
func eachCopy(t *testing.T, test func(*testing.T, *service)) {
	t.Helper()
	t.Run("folder", func(t *testing.T) {
		afterRelease(t, 0, func(t *testing.T) { test(t, newService(t, openFolder(t))) })
	})
	t.Run("export in bolt", func(t *testing.T) {
		afterRelease(t, 0, func(t *testing.T) { test(t, newService(t, importInto(t, tabletest.Bolt(t)))) })
	})
	t.Run("export in dynamo", func(t *testing.T) {
		if os.Getenv(tabletest.EndpointVariable) == "aws" {
			t.Skip("AWS refuses a request that is not dated today")
		}
		cfg, name := tabletest.DynamoTable(t)
		afterRelease(t, 0, func(t *testing.T) { test(t, newService(t, importInto(t, dynamo.New(cfg, name)))) })
	})
}

// afterRelease runs test under synctest, from so long after the release stopped.
func afterRelease(t *testing.T, later time.Duration, test func(*testing.T)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(compat.HandedOut(t).At.Add(later)))
		test(t)
	})
}

func openFolder(t *testing.T) table.Table {
	store, err := bolt.Open(filepath.Join(compat.DataFolder(t), "seatlease.db"))
	expect.OK(t, err)
	t.Cleanup(func() { expect.OK(t, store.Close()) })
	return store
}

func importInto(t *testing.T, store table.Scanner) table.Table {
	quiet := func(string, int) {}
	file, err := backup.Check(bytes.NewReader(compat.File(t, "export.jsonl")), quiet)
	expect.OK(t, err)
	expect.OK(t, file.Import(t.Context(), store, quiet))
	return store
}

func newService(t *testing.T, store table.Table) *service {
	secret := func(name string) string { return strings.TrimSpace(string(compat.File(t, "folder/"+name))) }
	s := &service{Issued: compat.HandedOut(t), t: t, rootToken: secret("admin-token")}
	s.server = apitest.New(t, store, func(cfg *host.Config) {
		cfg.Table, cfg.Keyring, cfg.AdminToken = store, signing.NewKeyring(secret("signing-secret")), s.rootToken
	})
	return s
}

// admin sends a request with the root token, to a path under a license.
func (s *service) admin(method, license, path, body string) apitest.Answer {
	return s.server.Do(method, "/v1/admin/licenses/"+s.Licenses[license].ID+path, s.rootToken, body)
}

// checkout asks for a new lease.
func (s *service) checkout(license, body string) apitest.Answer {
	return s.server.Do("POST", "/v1/leases", s.Licenses[license].Key, body)
}

// retry sends the checkout of a lease again.
func (s *service) retry(name string) apitest.Answer {
	l := s.Leases[name]
	return s.server.Do("POST", "/v1/leases", s.Licenses[l.License].Key, l.Request, "Idempotency-Key", l.IdempotencyKey)
}

func (s *service) heartbeat(name string) apitest.Answer {
	return s.server.Do("POST", "/v1/leases/"+s.Leases[name].ID+"/heartbeat", s.Leases[name].Secret, "")
}

func (s *service) release(name string) {
	s.t.Helper()
	s.server.Do("DELETE", "/v1/leases/"+s.Leases[name].ID, s.Leases[name].Secret, "").Is(204)
}

// expectUse checks a license's counts, and that an audit agrees with them.
func (s *service) expectUse(license string, used, waiting int) {
	s.t.Helper()
	type use struct{ Used, Waiting int }
	expect.Equal(s.t, apitest.Read[use](s.admin("GET", license, "", "").Is(200)), use{used, waiting})
	if audit := s.admin("POST", license, "/audit", "").Is(200); !apitest.Read[struct{ Consistent bool }](audit).Consistent {
		s.t.Errorf("the audit of %s found %s", license, audit.Body)
	}
}

// client is an application that was shipped with the release's public key.
func (s *service) client(license, holder string) *client.Client {
	return &client.Client{
		URLs: []string{"http://licenses.test"}, Key: s.Licenses[license].Key, Product: "editor", Holder: holder,
		PublicKeys: s.PublicKeys, MachineID: s.MachineID,
		HTTPClient: &http.Client{Transport: apitest.Transport(func(r *http.Request) (*http.Response, error) {
			return apitest.Deliver(s.server.Handler, r), nil
		})},
	}
}
