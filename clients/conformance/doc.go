// Package conformance is the suite that every Seatlease client must pass. It is all
// tests; README.md says how to run them against a client of your own.
package conformance
