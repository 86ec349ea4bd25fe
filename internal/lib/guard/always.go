//go:build !guards

package guard

const off = ""
