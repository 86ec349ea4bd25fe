package license

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/table"
)

// groupsItem holds a license's groups. They may take 64 KiB, so they are kept apart
// from the license, which every heartbeat reads. The license has their hash.
type groupsItem struct {
	JSON string `dynamodbav:"json"`
}

func groupsKey(id string) table.Key { return table.Key{Partition: Partition(id), Sort: "groups"} }

const groupsHashLength = 26

func (i groupsItem) hash() string {
	if i.JSON == "" {
		return ""
	}
	return code.Hash(groupsHashLength, i.JSON)
}

// SetRules replaces a license's rules.
func (s *Store) SetRules(ctx context.Context, id string, typed Rules, pool PoolOps) error {
	return s.change(ctx, id, pool, func(l *License) ([]table.Op, error) {
		rules, err := typed.normalized(l.Terms)
		if err != nil {
			return nil, err
		}
		item, op := groupsItem{}, table.Delete(groupsKey(id))
		if len(rules.Groups) > 0 {
			encoded, _ := json.Marshal(rules.Groups) // Numbers and strings cannot fail.
			item.JSON = string(encoded)
			op = table.Put(groupsKey(id), item)
		}
		l.GroupsHash, l.IdleSeconds = item.hash(), rules.IdleSeconds
		return []table.Op{op}, nil
	})
}

// Groups returns the groups that go with a license as it was read. It is
// [table.ErrStale] if they have changed since.
func (s *Store) Groups(ctx context.Context, l License) (Groups, error) {
	if l.GroupsHash == "" {
		return Groups{}, nil
	}
	if groups, found := s.groups.get(l.GroupsHash); found {
		return groups, nil
	}
	item, err := s.readGroups(ctx, l.ID)
	if err != nil {
		return Groups{}, err
	}
	if item.hash() != l.GroupsHash {
		return Groups{}, table.ErrStale
	}
	var list []Group
	if err := json.Unmarshal([]byte(item.JSON), &list); err != nil {
		return Groups{}, fmt.Errorf("decoding %v: %w", groupsKey(l.ID), err)
	}
	groups := newGroups(list)
	s.groups.put(l.GroupsHash, groups, len(item.JSON))
	return groups, nil
}

// readGroups returns the zero value for a license without groups.
func (s *Store) readGroups(ctx context.Context, id string) (groupsItem, error) {
	item, err := table.GetOne[groupsItem](ctx, s.table, groupsKey(id))
	if errors.Is(err, table.ErrNotFound) {
		err = nil
	}
	return item, err
}
