package compat_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seatlease/seatlease/internal/testkit/compat"
	"github.com/seatlease/seatlease/internal/testkit/expect"
)

// answers.txt has a line for each thing that the release could show of its data:
// the path, a space, and the answer.
func TestAllThatTheReleaseShowedIsShownAsBefore(t *testing.T) {
	eachCopy(t, func(t *testing.T, s *service) {
		for line := range strings.Lines(string(compat.File(t, "answers.txt"))) {
			path, released, _ := strings.Cut(strings.TrimSpace(line), " ")
			var before, now compat.Listing
			listValue(t, &before, path+" ", []byte(released))
			listValue(t, &now, path+" ", s.server.Do("GET", path, s.rootToken, "").Is(200).Body)
			for _, fault := range now.Breaks(before) {
				t.Error(fault)
			}
		}
	})
}

// listValue lists JSON leaf by leaf, so that an answer may gain fields.
func listValue(t *testing.T, l *compat.Listing, subject string, value json.RawMessage) {
	switch value[0] {
	case '{':
		var members map[string]json.RawMessage
		expect.OK(t, json.Unmarshal(value, &members))
		for name, member := range members {
			listValue(t, l, subject+"."+name, member)
		}
	case '[':
		var items []json.RawMessage
		expect.OK(t, json.Unmarshal(value, &items))
		l.Add(subject, "has %d items", len(items))
		for i, item := range items {
			listValue(t, l, fmt.Sprintf("%s[%d]", subject, i), item)
		}
	default:
		l.Add(subject, "is %s", value)
	}
}

func TestTheReleasedHistoryIsPurgedInItsTime(t *testing.T) {
	afterRelease(t, 100*24*time.Hour, func(t *testing.T) {
		s := newService(t, openFolder(t))
		time.Sleep(2 * time.Minute)
		export := string(s.server.Do("GET", "/v1/admin/export?limit=1000", s.rootToken, "").Is(200).Body)
		expect.Contains(t, export, s.Leases["team/ada"].ID)
		if strings.Contains(export, s.Leases["team/released"].ID) {
			t.Error("a lease that ended 100 days ago is still stored")
		}
	})
}
