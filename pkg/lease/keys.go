package lease

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/seatlease/seatlease/internal/certificate"
	"github.com/seatlease/seatlease/internal/lib/jwk"
	"github.com/seatlease/seatlease/internal/lib/textfile"
)

// ErrInvalidToken means that a token is malformed, or was not signed with ES256
// by a trusted key.
var ErrInvalidToken = errors.New("invalid lease token")

// Keys is a set of trusted public keys. The zero value trusts nothing.
type Keys struct {
	byID map[string]*ecdsa.PublicKey
}

// ParseKeys reads one or more PEM blocks of P-256 public keys. They may be
// indented, as a string in source code often is, or in UTF-16 with a byte order
// mark, as Windows PowerShell saves them.
func ParseKeys(text string) (Keys, error) {
	text = textfile.Decode(text)
	keys, blocks := Keys{byID: map[string]*ecdsa.PublicKey{}}, 0
	rest := indentation.ReplaceAll([]byte(text), nil)
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		parsed, err := x509.ParsePKIXPublicKey(block.Bytes)
		key, ok := parsed.(*ecdsa.PublicKey)
		if err != nil || !ok || key.Curve != elliptic.P256() {
			return Keys{}, fmt.Errorf("a PEM block of type %q is not a P-256 public key", block.Type)
		}
		keys.byID[jwk.From(key).ID] = key
		blocks++
	}
	// pem.Decode silently skips a damaged block. Count the blocks, or a broken spare key
	// would go unnoticed until the service began to sign with it.
	if blocks == 0 || blocks != strings.Count(text, "-----BEGIN") {
		return Keys{}, errors.New("a public key is missing or damaged: expected the PEM that `seatlease keys --pem` prints")
	}
	return keys, nil
}

var indentation = regexp.MustCompile(`(?m)^[ \t\x{feff}]+`)

// IDs returns the keys' ids, which a request names in its kids field.
func (k Keys) IDs() []string {
	return slices.Sorted(maps.Keys(k.byID))
}

// The parser must not compare exp with this machine's clock, which may be wrong.
var parser = jwt.NewParser(jwt.WithValidMethods([]string{"ES256"}), jwt.WithoutClaimsValidation())

// Verify checks a token's signature and returns its claims. A token from a site must
// carry a certificate that a trusted key has signed, and claim no more than that gives.
// It does not look at the time. Every error is an [ErrInvalidToken].
func (k Keys) Verify(token string) (Claims, error) {
	var body struct {
		Claims
		jwt.MapClaims `json:"-"` // This only supplies the methods of jwt.Claims.
	}
	var site *certificate.Certificate
	var untrusted error
	_, err := parser.ParseWithClaims(token, &body, func(t *jwt.Token) (any, error) {
		id, _ := t.Header["kid"].(string)
		key, trusted := k.byID[id]
		if jws, fromSite := t.Header[certificate.HeaderField].(string); fromSite {
			key, site, untrusted = k.siteKey(jws, id)
		} else if !trusted {
			untrusted = fmt.Errorf("its key %q is not trusted", id)
		}
		return key, untrusted
	})
	switch {
	case err != nil:
		return Claims{}, fmt.Errorf("%w: %s", ErrInvalidToken, cmp.Or(untrusted, err).Error())
	case site == nil && body.Site != "":
		return Claims{}, fmt.Errorf("%w: it names a site, and has no certificate", ErrInvalidToken)
	case site == nil:
		return body.Claims, nil
	}
	if excess := body.checkWithin(*site); excess != nil {
		return Claims{}, fmt.Errorf("%w: it claims what its site's certificate does not give: %w", ErrInvalidToken, excess)
	}
	body.SiteExpiresAt = site.EndsAt
	return body.Claims, nil
}
