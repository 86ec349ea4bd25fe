package meter

import (
	"strings"

	"github.com/seatlease/seatlease/internal/table"
)

// IsMeter reports whether a key is a meter's.
func IsMeter(key table.Key) bool { return strings.HasPrefix(key.Partition, partition("")) }

// Inventory is how far each meter of a backup had come when it was copied.
type Inventory map[ID]int64

// Note takes in an item of any kind.
func (v Inventory) Note(item table.Item) error {
	licenseID, ok := strings.CutPrefix(item.Key().Partition, partition(""))
	if !ok {
		return nil
	}
	m, err := table.Decode[Meter](item)
	v[ID{licenseID, m.Name}] = m.Entries
	return err
}

// Keeps reports whether an item is to be copied. An entry or billed work from after
// its meter's copy is not: the balance lacks it, and its number will be given again.
func (v Inventory) Keeps(item table.Item) bool {
	var number int64
	if ledger, _ := item.Text(table.IndexPartition); strings.HasPrefix(ledger, "ledger#") {
		number, _ = item.Number(table.IndexTime)
	} else if item.Key().Sort == "work" {
		number, _ = item.Number("number")
	}
	parts := strings.Split(item.Key().Partition, "#") // as keyFor joins them
	return number == 0 || len(parts) != 4 || number <= v[ID{parts[1], parts[2]}]
}
