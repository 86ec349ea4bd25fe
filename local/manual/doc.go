// Package manual holds the tests that keep the links of the manual and the READMEs alive.
package manual
