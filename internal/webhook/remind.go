package webhook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// reminder is a license's place in the index of those that have an event coming. Every
// change of the license makes it due, and the reaper then works out what is next.
type reminder struct {
	Index   string     `dynamodbav:"ipk,omitempty"`
	DueAt   table.Time `dynamodbav:"isk,omitempty"` // absent if nothing is coming
	Version int64      `dynamodbav:"version"`       // of the license
	Turn    int64      `dynamodbav:"turn"`          // rises with each look by the reaper
	Sent    []string   `dynamodbav:"sent,omitempty"`
}

const reminderIndex = "reminders"

func reminderKey(licenseID string) table.Key {
	return table.Key{Partition: "reminder#" + licenseID, Sort: licenseID}
}

func makeReminderDue(lic license.License) table.Op {
	return table.Update(reminderKey(lic.ID), table.Set(table.IndexPartition, reminderIndex), table.Set(table.IndexTime, 1), table.Set("version", lic.Version))
}

func hasReminders(lic license.License) bool { return lic.ExpiresAt != nil || len(lic.Sites) > 0 }

// timedEvent is an event that is sent once its time has come, if the license is still as it is.
type timedEvent struct {
	name string // which changes with the terms that the event rests on
	at   table.Time
	kind Type
	data Data
}

// timedEvents returns a license's events. Of the warnings about its expiry whose time has come, it has only the latest.
func timedEvents(lic license.License, now table.Time) (events []timedEvent) {
	if end := lic.ExpiresAt; end != nil {
		for _, days := range []int{0, 1, 7, 30} {
			e := timedEvent{fmt.Sprint("expiry ", *end, " ", days), end.Add(-time.Duration(days) * 24 * time.Hour), LicenseExpiring, Data{Days: days}}
			if days == 0 {
				e.kind = LicenseExpired
			}
			if events = append(events, e); e.at <= now {
				break
			}
		}
	}
	for _, site := range lic.Sites {
		if at := site.SilentAt(); site.IsRenewed() && lic.Cap(at, nil) == at {
			events = append(events, timedEvent{fmt.Sprint("site ", site.Name, " ", at), at, SiteSilent, Data{Site: site.Name, CertificateEndsAt: site.Latest().EndsAt.UTC()}})
		}
	}
	return events
}

// remind stores those of a license's events whose time has come, and says when to look again.
func (w *Webhooks) remind(ctx context.Context, licenseID string) error {
	return table.Do(ctx, func() error {
		key, now := reminderKey(licenseID), w.now()
		items, err := w.Table.Get(ctx, key, license.ItemKey(licenseID), listKey)
		if err != nil {
			return err
		}
		before, reminderErr := table.DecodeOrZero[reminder](items[0])
		lic, licenseErr := w.Licenses.Decode(items[1])
		hooks, listErr := table.DecodeOrZero[list](items[2])
		if errors.Is(licenseErr, license.ErrNotFound) {
			return w.forget(ctx, licenseID)
		}
		isNew := items[0] == nil
		if err := errors.Join(reminderErr, licenseErr, listErr); err != nil || len(hooks.Webhooks) == 0 || isNew && !hasReminders(lic) {
			return err
		}
		after := reminder{Version: lic.Version, Turn: before.Turn + 1}
		var ops []table.Op
		for _, e := range timedEvents(lic, now) {
			if e.at > now {
				if after.Index = reminderIndex; after.DueAt == 0 || e.at < after.DueAt {
					after.DueAt = e.at
				}
				continue
			}
			isHistory := isNew && e.kind == LicenseExpired && e.at < hooks.Webhooks[0].CreatedAt
			if !slices.Contains(before.Sent, e.name) && !isHistory {
				if len(ops)+Max >= table.MaxOps {
					after.Index, after.DueAt = reminderIndex, now // The rest must wait for the next look.
					continue
				}
				ops = append(ops, w.newEvent(e.kind, lic, e.data).ops(hooks.Webhooks)...)
			}
			after.Sent = append(after.Sent, e.name)
		}
		return w.Table.Write(ctx, append(ops, table.Put(key, after).
			If("reminded-on-current-terms", table.AtMost("version", lic.Version)). // or a renewed license is called expired, and forgotten
			If("reminded-once", table.AtMost("turn", before.Turn)),                // or two reapers each store the event
		)...)
	})
}

// forget drops the reminder of a deleted license. The snapshot tells that from one that is just being created.
func (w *Webhooks) forget(ctx context.Context, licenseID string) error {
	items, err := w.Table.Snapshot(ctx, license.ItemKey(licenseID))
	if err != nil {
		return err
	}
	if _, err := w.Licenses.Decode(items[0]); !errors.Is(err, license.ErrNotFound) {
		return table.ErrStale
	}
	return w.Table.Write(ctx, table.Delete(reminderKey(licenseID)))
}

const (
	remindersPerStep = 50
	remindersAtOnce  = 4
)

func (w *Webhooks) remindEach(ctx context.Context, licenseIDs []string) error {
	var each errgroup.Group
	each.SetLimit(remindersAtOnce)
	for _, id := range licenseIDs {
		each.Go(func() error { return w.remind(ctx, id) })
	}
	return each.Wait()
}

// remindDue goes through the reminders that are due. One that fails stops no other.
func (w *Webhooks) remindDue(ctx context.Context) error {
	var each errgroup.Group
	each.SetLimit(remindersAtOnce)
	for item, err := range w.Table.QueryIndex(ctx, table.IndexRange{Partition: reminderIndex, To: w.now()}) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return errors.Join(err, each.Wait())
		}
		each.Go(func() error { return w.remind(ctx, item.Key().Sort) })
	}
	return each.Wait()
}

// catchingUp is how far a pass over all licenses has come. No reminders are kept while
// there is no webhook, so each new webhook starts one.
type catchingUp struct {
	Cursor string `dynamodbav:"cursor,omitempty"`
}

var catchingUpKey = table.Key{Partition: listKey.Partition, Sort: "catching-up"}

func startCatchingUp() table.Op { return table.Put(catchingUpKey, catchingUp{}) }

func (w *Webhooks) catchUp(ctx context.Context) error {
	pass, err := table.GetOne[catchingUp](ctx, w.Table, catchingUpKey)
	if errors.Is(err, table.ErrNotFound) {
		return nil
	}
	for err == nil {
		var ids []string
		if ids, pass.Cursor, err = w.Licenses.List(ctx, pass.Cursor, remindersPerStep); err == nil {
			err = w.remindEach(ctx, ids)
		}
		if err == nil && pass.Cursor == "" {
			return table.Save(ctx, w.Table, table.Delete(catchingUpKey))
		}
		if err == nil {
			err = table.Save(ctx, w.Table, table.Put(catchingUpKey, pass))
		}
	}
	return err
}
