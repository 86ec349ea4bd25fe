package usage

import (
	"strings"

	"github.com/seatlease/seatlease/internal/table"
)

// IsBookmark reports whether a key is the reaper's bookmark, which it writes even to
// a table without licenses, and makes anew where there is none.
func IsBookmark(key table.Key) bool { return key == bookmarkKey }

// IsProgress reports whether a key says how far a license's days are summarized.
func IsProgress(key table.Key) bool {
	licenseID, ok := strings.CutPrefix(key.Partition, partition(""))
	return ok && key == progressKey(licenseID)
}
