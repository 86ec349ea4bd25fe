package pool

import (
	"crypto/subtle"
	"strings"

	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/license"
)

// Lengths in characters of five bits.
const (
	secretLength      = 32
	hashLength        = 26
	fingerprintLength = 16
)

// ID names a lease: its license's id, an underscore, and a hash of its secret.
// So it is safe to show, and a secret can be checked without a read.
type ID string

// ParseID reads a lease id.
func ParseID(typed string) (ID, error) {
	licensePart, hash, _ := strings.Cut(code.Clean(typed), "_")
	licenseID, err := license.ParseID(licensePart)
	if err != nil || !code.Valid(hashLength, hash) {
		return "", ErrNotFound
	}
	return ID(licenseID + "_" + hash), nil
}

// LicenseID returns the license that the lease belongs to.
func (id ID) LicenseID() string {
	licenseID, _, _ := strings.Cut(string(id), "_")
	return licenseID
}

// identify gives a checkout its lease. A retry arrives at the same one, and a
// teammate, who has the license key but not the idempotency key, does not.
func identify(key license.Key, idempotencyKey string) (id ID, secret string) {
	secret = key.MAC(secretLength, idempotencyKey)
	return idFor(key.LicenseID(), secret), secret
}

func idFor(licenseID, secret string) ID { return ID(licenseID + "_" + code.Hash(hashLength, secret)) }

func (id ID) authenticate(secret string) error {
	if subtle.ConstantTimeCompare([]byte(idFor(id.LicenseID(), secret)), []byte(id)) != 1 {
		return ErrInvalidSecret
	}
	return nil
}
