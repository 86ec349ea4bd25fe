package license

// NeedFormat makes the program act as a newer one, whose terms need that format.
func NeedFormat(format int) (restore func()) {
	usual := formatOf
	formatOf = func(License) int { return format }
	return func() { formatOf = usual }
}
