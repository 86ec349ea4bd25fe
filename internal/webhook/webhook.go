// Package webhook tells a vendor's own systems what happens to its licenses.
//
// An event is stored as one delivery for each webhook that wants it, in the transaction
// of the change that causes it. So no crash can keep the change and lose the event. The
// reaper sends deliveries until they succeed, which is at least once and in any order.
//
// event.go has the events of changes and refusals, remind.go those that the passing of
// time causes, and deliver.go sends them.
package webhook

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/lib/invalid"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// ErrNotFound means that no webhook has that id.
var ErrNotFound = errors.New("no such webhook")

// Max is how many webhooks a service can have. Each takes an item of a change's transaction.
const Max = 10

// Webhook is a receiver of events.
type Webhook struct {
	ID        string     `dynamodbav:"id"`
	URL       string     `dynamodbav:"url"`
	Events    []Type     `dynamodbav:"events,omitempty"` // absent for all
	Secret    string     `dynamodbav:"secret"`           // the key of its signatures, in base 64
	CreatedAt table.Time `dynamodbav:"createdAt"`
}

func (w Webhook) wants(t Type) bool { return len(w.Events) == 0 || slices.Contains(w.Events, t) }

// RevealSecret spells the secret as the Standard Webhooks libraries take it.
func (w Webhook) RevealSecret() string { return "whsec_" + w.Secret }

// list is the one item that has all webhooks, oldest first.
type list struct {
	Webhooks []Webhook `dynamodbav:"webhooks"`
	Version  int64     `dynamodbav:"version"`
}

var listKey = table.Key{Partition: "webhooks", Sort: "list"}

// Webhooks keeps a service's webhooks and delivers their events. Any number may share a table.
type Webhooks struct {
	Table     table.Table
	Licenses  *license.Store
	Transport http.RoundTripper // Nil means [http.DefaultTransport].
	Log       *slog.Logger
	Now       func() time.Time

	cache   atomic.Pointer[cachedList]
	quiet   quietTimes
	working sync.Map // the ids of the webhooks that this process is sending to
}

func (w *Webhooks) now() table.Time { return table.At(w.Now()) }

type cachedList struct {
	list
	until table.Time
}

// cacheTime is how long another process may overlook a new webhook, except in an administrator's change.
const cacheTime = 10 * time.Second

func (w *Webhooks) read(ctx context.Context) (list, error) {
	found, err := table.GetOrZero[list](ctx, w.Table, listKey)
	if err == nil {
		w.cache.Store(&cachedList{found, w.now().Add(cacheTime)})
	}
	return found, err
}

func (w *Webhooks) cached(ctx context.Context) ([]Webhook, error) {
	if cached := w.cache.Load(); cached != nil && w.now() < cached.until {
		return cached.Webhooks, nil
	}
	return w.List(ctx)
}

// List returns all webhooks, oldest first.
func (w *Webhooks) List(ctx context.Context) ([]Webhook, error) {
	found, err := w.read(ctx)
	return found.Webhooks, err
}

// Get returns a webhook.
func (w *Webhooks) Get(ctx context.Context, typedID string) (Webhook, error) {
	all, err := w.List(ctx)
	if err != nil {
		return Webhook{}, err
	}
	if i := index(all, typedID); i >= 0 {
		return all[i], nil
	}
	return Webhook{}, ErrNotFound
}

func index(all []Webhook, typedID string) int {
	return slices.IndexFunc(all, func(hook Webhook) bool { return hook.ID == code.Clean(typedID) })
}

const (
	idLength    = 12
	secretBytes = 32
)

// Create adds a webhook for some types of event, or with none for all.
func (w *Webhooks) Create(ctx context.Context, address string, events []Type) (Webhook, error) {
	address = strings.TrimSpace(address)
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" {
		return Webhook{}, invalid.Field("url", "must be an address such as https://example.com/seatlease")
	}
	secret := make([]byte, secretBytes)
	rand.Read(secret)
	hook := Webhook{code.Random(idLength), address, slices.Compact(slices.Sorted(slices.Values(events))), base64.StdEncoding.EncodeToString(secret), w.now()}
	return hook, w.change(ctx, func(all []Webhook) ([]Webhook, error) {
		if len(all) >= Max {
			return nil, invalid.Field("url", "the service has %d webhooks, which is the most; delete one first", Max)
		}
		return append(all, hook), nil
	}, startCatchingUp())
}

// Delete removes a webhook. Its deliveries are not sent any more, and expire.
func (w *Webhooks) Delete(ctx context.Context, typedID string) error {
	return w.change(ctx, func(all []Webhook) ([]Webhook, error) {
		if i := index(all, typedID); i >= 0 {
			return slices.Delete(all, i, i+1), nil
		}
		return nil, ErrNotFound
	})
}

func (w *Webhooks) change(ctx context.Context, edit func([]Webhook) ([]Webhook, error), more ...table.Op) error {
	defer w.cache.Store(nil)
	return table.DoOnce(ctx, w.Table, func(receipt table.Op) error {
		before, err := w.read(ctx)
		if err != nil {
			return err
		}
		after, err := edit(slices.Clone(before.Webhooks))
		if err != nil {
			return err
		}
		put := table.Put(listKey, list{after, before.Version + 1}).
			If("webhooks-unchanged", table.AtMost("version", before.Version)) // or one of two new webhooks is lost
		return w.Table.Write(ctx, append([]table.Op{put, receipt}, more...)...)
	})
}
