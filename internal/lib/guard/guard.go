// Package guard names the conditions and checks that the promises rest on, so
// that `make guards` can switch each off and see its test fail. Only a build
// with the tag "guards" can switch one off.
package guard

// Variable holds the name of the guard that is off, in a build with that tag.
const Variable = "SEATLEASE_TEST_GUARD_OFF"

// On reports whether the guard of that name is in force.
func On(name string) bool { return off == "" || name != off }
