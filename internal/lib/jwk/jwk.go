// Package jwk writes P-256 public keys as JSON Web Keys, and so defines their ids.
package jwk

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"slices"
)

// KeySet is the document at /.well-known/jwks.json.
type KeySet struct {
	Keys []PublicKey `json:"keys" nullable:"false" doc:"Oldest first."`
}

// PublicKey is a key that verifies ES256 signatures.
type PublicKey struct {
	ID        string `json:"kid" doc:"The key's RFC 7638 thumbprint."`
	Type      string `json:"kty"`
	Curve     string `json:"crv"`
	Algorithm string `json:"alg"`
	Use       string `json:"use"`
	X         string `json:"x"`
	Y         string `json:"y"`
}

var encoding = base64.RawURLEncoding

// From describes a valid P-256 key.
func From(key *ecdsa.PublicKey) PublicKey {
	point, err := key.Bytes()
	if err != nil {
		panic(err)
	}
	return FromCoordinates(encoding.EncodeToString(point[1:33]), encoding.EncodeToString(point[33:]))
}

// FromCoordinates describes the key that has the X and Y of another [PublicKey].
func FromCoordinates(x, y string) PublicKey {
	thumbprint := sha256.Sum256(fmt.Appendf(nil, `{"crv":"P-256","kty":"EC","x":%q,"y":%q}`, x, y))
	return PublicKey{
		ID:   encoding.EncodeToString(thumbprint[:]),
		Type: "EC", Curve: "P-256", Algorithm: "ES256", Use: "sig", X: x, Y: y,
	}
}

// ECDSA returns the key itself.
func (k PublicKey) ECDSA() (*ecdsa.PublicKey, error) {
	// Coordinates that do not decode are not a point on the curve either.
	x, _ := encoding.DecodeString(k.X)
	y, _ := encoding.DecodeString(k.Y)
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), slices.Concat([]byte{4}, x, y))
	if err != nil {
		return nil, fmt.Errorf("key %q: %w", k.ID, err)
	}
	return key, nil
}

// PEM returns the key in the form that applications embed.
func (k PublicKey) PEM() (string, error) {
	key, err := k.ECDSA()
	if err != nil {
		return "", err
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})), err
}
