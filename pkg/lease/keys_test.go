package lease_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/text/encoding/unicode"

	"github.com/seatlease/seatlease/internal/signing"
	"github.com/seatlease/seatlease/internal/testkit/expect"
	"github.com/seatlease/seatlease/pkg/lease"
)

func publicPEM(t *testing.T, ring *signing.Keyring) string {
	t.Helper()
	text, err := ring.PublicKeys().Keys[0].PEM()
	expect.OK(t, err)
	return text
}

func TestOnlyAnIntactES256TokenOfATrustedKeyVerifies(t *testing.T) {
	vendor := signing.NewKeyring("vendor")
	keys, err := lease.ParseKeys(publicPEM(t, vendor))
	expect.OK(t, err)
	sign := func(ring *signing.Keyring, holder string) []string {
		token, err := ring.Sign(lease.Claims{Holder: holder, ExpiresAt: 1}, nil)
		expect.OK(t, err)
		return strings.Split(token, ".")
	}
	signAs := func(method jwt.SigningMethod, key any) []string {
		token := jwt.New(method)
		token.Header["kid"] = keys.IDs()[0]
		text, err := token.SignedString(key)
		expect.OK(t, err)
		return []string{text}
	}
	ada, bob, stranger := sign(vendor, "ada"), sign(vendor, "bob"), sign(signing.NewKeyring("stranger"), "ada")

	claims, err := keys.Verify(strings.Join(ada, "."))
	expect.OK(t, err) // long expired by this machine's clock, which must not matter
	expect.Equal(t, claims.Holder, "ada")

	_, err = keys.Verify(strings.Join(stranger, "."))
	expect.Contains(t, err.Error(), "invalid lease token: its key ")

	for name, parts := range map[string][]string{
		"empty":              {},
		"altered":            {ada[0], bob[1], ada[2]},
		"another key":        stranger,
		"another key's work": {ada[0], ada[1], stranger[2]},
		"unsigned":           signAs(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType),
		"public key as HMAC": signAs(jwt.SigningMethodHS256, []byte(publicPEM(t, vendor))),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := keys.Verify(strings.Join(parts, "."))
			expect.Error(t, err, lease.ErrInvalidToken)
		})
	}
}

func TestKeysAreReadAsPeopleSaveThem(t *testing.T) {
	both := publicPEM(t, signing.NewKeyring("old")) + publicPEM(t, signing.NewKeyring("new"))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(both)
	expect.OK(t, err)
	for name, text := range map[string]string{
		"clean":    both,
		"UTF-16":   utf16,
		"Windows":  "\ufeff" + strings.ReplaceAll(both, "\n", "\r\n"),
		"indented": "\n\t" + strings.ReplaceAll(both, "\n", "\n\t"),
		"trimmed":  strings.TrimSpace(both),
	} {
		t.Run(name, func(t *testing.T) {
			keys, err := lease.ParseKeys(text)
			expect.OK(t, err)
			expect.Equal(t, len(keys.IDs()), 2)
		})
	}
}

func TestWhatIsNotAP256PublicKeyIsRefused(t *testing.T) {
	p384, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	expect.OK(t, err)
	der, err := x509.MarshalPKIXPublicKey(&p384.PublicKey)
	expect.OK(t, err)
	good := publicPEM(t, signing.NewKeyring("vendor"))
	for _, text := range []string{"", `{"keys":[]}`, string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})), good + good[:100]} {
		if _, err := lease.ParseKeys(text); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}
