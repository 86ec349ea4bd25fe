package pool

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/table"
)

// HolderKey is the same for names that differ only in letter case, outer spaces
// or Unicode normal form.
func HolderKey(name string) string {
	// Folding can undo a normal form, hence the second pass.
	folded := norm.NFKD.String(cases.Fold().String(norm.NFKD.String(name)))
	return code.Hash(hashLength, strings.TrimSpace(folded))
}

// holderCount is stored while a holder has leases, on a license that caps or
// shares them. The zero value stands for an absent item.
type holderCount struct {
	Leases int   `dynamodbav:"leases"` // waiters included
	Seated int   `dynamodbav:"seated"`
	Ticket int64 `dynamodbav:"ticket,omitempty"` // which waiters who would share a seat share too
}

const (
	attrLeases = "leases"
	attrSeated = "seated"

	holderPrefix = "holder#"
)

func holderItemKey(licenseID, holderKey string) table.Key {
	return table.Key{Partition: license.Partition(licenseID), Sort: holderPrefix + holderKey}
}

// holderOf reads a holder's count, if the license needs one.
func (p *Pools) holderOf(ctx context.Context, lic license.License, name string) (holderCount, error) {
	if !lic.CountsHolders() {
		return holderCount{}, nil
	}
	counts, err := p.holders(ctx, lic.ID, HolderKey(name))
	if err != nil {
		return holderCount{}, err
	}
	return counts[0], nil
}

func (p *Pools) holders(ctx context.Context, licenseID string, holderKeys ...string) ([]holderCount, error) {
	keys, counts := make([]table.Key, len(holderKeys)), make([]holderCount, len(holderKeys))
	for i, holderKey := range holderKeys {
		keys[i] = holderItemKey(licenseID, holderKey)
	}
	items, err := p.table.Get(ctx, keys...)
	for i, item := range items {
		if err == nil && item != nil {
			counts[i], err = table.Decode[holderCount](item)
		}
	}
	return counts, err
}

// shift is what a transaction does to the leases of one holder.
type shift struct {
	example        Lease
	leases, seated int
}

// apply returns the op that moves a holder's count, and the seats that this takes
// or frees. Its conditions pin only what the result rests on, so that a holder's
// many processes do not have to take turns.
func (h holderCount) apply(s shift) (op table.Op, seats int) {
	key := holderItemKey(s.example.ID.LicenseID(), s.example.HolderKey)
	next := holderCount{Leases: h.Leases + s.leases, Seated: h.Seated + s.seated, Ticket: s.example.Ticket}
	if seats = s.seated; s.example.Shared {
		seats = min(next.Seated, 1) - min(h.Seated, 1)
	}
	switch {
	case h.Leases == 0 && next.Leases > 0:
		return table.Put(key, next).If(table.Absent()), seats
	case h.Leases == 0:
		return table.Delete(key).If(table.Absent()), seats // it has drifted, which an audit mends
	case next.Leases <= 0:
		return table.Delete(key).If(table.Equal(attrLeases, h.Leases), table.Equal(attrSeated, h.Seated)), seats
	}
	op = table.Update(key, table.Add(attrLeases, s.leases), table.Add(attrSeated, s.seated)).
		If(table.AtLeast(attrLeases, max(1, 1-s.leases)))
	if h.Seated == 0 || next.Seated == 0 {
		return op.If(table.Equal(attrSeated, h.Seated)), seats // or a shared seat is counted twice, or freed in use
	}
	return op.If(table.AtLeast(attrSeated, max(1, 1-s.seated))), seats
}

// admit counts a new lease, seated or waiting, within the license's cap.
func (h holderCount) admit(lic license.License, lease Lease) (ops []table.Op, seats int) {
	s := shift{example: lease, leases: 1}
	if !lease.Waiting() {
		s.seated = 1
	}
	if lease.HolderKey == "" {
		return nil, s.seated
	}
	op, seats := h.apply(s)
	if h.Leases > 0 && lic.MaxPerHolder > 0 {
		op = op.If(table.Less(attrLeases, lic.MaxPerHolder)) // or two checkouts share the cap's last place
	}
	return []table.Op{op}, seats
}

// recount sums shifts by holder, and returns the ops for them and the seats
// that they take or free.
func (p *Pools) recount(ctx context.Context, licenseID string, shifts []shift) (ops []table.Op, seats int, err error) {
	byHolder := map[string]shift{}
	for _, s := range shifts {
		if key := s.example.HolderKey; key == "" {
			seats += s.seated
		} else {
			byHolder[key] = shift{s.example, s.leases + byHolder[key].leases, s.seated + byHolder[key].seated}
		}
	}
	if len(byHolder) == 0 {
		return nil, seats, nil
	}
	holderKeys := slices.Sorted(maps.Keys(byHolder))
	counts, err := p.holders(ctx, licenseID, holderKeys...)
	if err != nil {
		return nil, 0, err
	}
	for i, key := range holderKeys {
		op, taken := counts[i].apply(byHolder[key])
		ops, seats = append(ops, op), seats+taken
	}
	return ops, seats, nil
}
