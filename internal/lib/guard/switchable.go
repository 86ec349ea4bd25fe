//go:build guards

package guard

import "os"

var off = os.Getenv(Variable)
