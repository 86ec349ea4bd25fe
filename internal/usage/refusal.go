package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/internal/pool"
	"github.com/seatlease/seatlease/internal/table"
)

// A holder's refusals for one feature share one item an hour. It has the time of the
// first in each minute, and the seats that it asked for if those were more than one.
// The items have a partition of their own and stay out of the index, so that a rush
// of them slows no heartbeat.

// refusalDemand is how long someone who was refused is taken to want a seat.
const refusalDemand = 5 * minute

// recordTimeout is all that a slow store can add to a refusal.
const recordTimeout = 250 * time.Millisecond

type refusal struct {
	holder  holderID
	at      table.Time
	feature string
	seats   int
}

func refusalPartition(licenseID string) string { return "refused#" + licenseID }

func hourPrefix(t table.Time) string { return t.UTC().Format("2006-01-02T15#") }

func refusalKey(licenseID, holder, feature string, at table.Time) table.Key {
	sort := fmt.Sprintf("%s%016x", hourPrefix(at), identify(holder))
	if feature != license.Default {
		sort += "#" + feature
	}
	return table.Key{Partition: refusalPartition(licenseID), Sort: sort}
}

// An attribute's name is one of these, followed by the minute of the hour. The first
// release takes every number for a time, and so passes over seats as long ago.
const (
	timePrefix  = "m"
	seatsPrefix = "s"
)

// Refused notes, with one small write, that a holder was told no_seats just now, on
// asking for so many seats of the feature that was short.
func (s Store) Refused(ctx context.Context, licenseID, holder, feature string, seats int) error {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	now := table.At(s.Now())
	minuteOfHour := fmt.Sprint(int(now % hour / minute))
	changes := []table.Change{table.Set(timePrefix+minuteOfHour, now), table.Set(table.TTL, now.Add(pool.Retention).Unix())}
	if seats > 1 {
		changes = append(changes, table.Set(seatsPrefix+minuteOfHour, seats))
	}
	_, err := s.Table.Update(ctx, table.Update(refusalKey(licenseID, holder, feature, now), changes...).
		If("first-refusal-in-minute", table.Lacks(timePrefix+minuteOfHour))) // or a later one hides when the wait began
	if errors.Is(err, table.ErrStale) {
		return nil
	}
	return err
}

func (s Store) refusals(ctx context.Context, licenseID string, during span) (found []refusal, err error) {
	first, last := hourPrefix(during.from), hourPrefix(during.until)
	for item, err := range s.Table.Query(ctx, table.Range{Partition: refusalPartition(licenseID), After: first}) {
		if err != nil {
			return nil, err
		}
		sort := item.Key().Sort
		if sort[:len(last)] > last {
			break
		}
		hash, feature, _ := strings.Cut(sort[len(last):], "#")
		holder, err := strconv.ParseUint(hash, 16, 64)
		if err != nil {
			return nil, fmt.Errorf("decoding %v: %w", item.Key(), err)
		}
		for attribute := range item {
			minuteOfHour, isTime := strings.CutPrefix(attribute, timePrefix)
			if at, _ := item.Number(attribute); isTime && during.has(table.Time(at)) {
				seats, _ := item.Number(seatsPrefix + minuteOfHour)
				found = append(found, refusal{holderID(holder), table.Time(at), cmp.Or(feature, license.Default), max(1, int(seats))})
			}
		}
	}
	return found, nil
}
