// Package settings names the environment variables that configure a service,
// and checks them in the same way on Lambda and in `seatlease serve`.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/seatlease/seatlease/internal/lib/atomicfile"
	"github.com/seatlease/seatlease/internal/lib/code"
	"github.com/seatlease/seatlease/internal/lib/textfile"
	"github.com/seatlease/seatlease/internal/signing"
)

// The variables.
const (
	Table         = "SEATLEASE_TABLE"
	SigningSecret = "SEATLEASE_SIGNING_SECRET"
	AdminToken    = "SEATLEASE_ADMIN_TOKEN"
	LogLevel      = "SEATLEASE_LOG_LEVEL"
)

const (
	minSecretLength    = 32
	madeUpSecretLength = 52
)

// Required returns a variable that must be set.
func Required(name string) (string, error) {
	value := strings.TrimSpace(os.Getenv(name))
	if value == "" {
		return "", fmt.Errorf("%s is not set", name)
	}
	return value, nil
}

// Secret returns a variable that must hold a secret.
func Secret(name string) (string, error) {
	value, err := Required(name)
	if err != nil {
		return "", err
	}
	return CheckSecret(name, value)
}

// SecretFile returns the secret in a file, which it fills if there is none.
func SecretFile(path string) (string, error) {
	kept, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		secret := code.Random(madeUpSecretLength)
		return secret, atomicfile.Write(path, []byte(secret+"\n"))
	}
	if err != nil {
		return "", err
	}
	return CheckSecret(path, kept)
}

// CheckSecret returns a secret without the white space around it, because the
// newline that an editor adds must not change every key. source names it in errors.
func CheckSecret(source, value string) (string, error) {
	value = strings.TrimSpace(strings.TrimPrefix(value, "\ufeff"))
	if length := utf8.RuneCountInString(value); length < minSecretLength {
		return "", fmt.Errorf("%s has %d characters and needs at least %d; `openssl rand -hex 32` makes one", source, length, minSecretLength)
	}
	return value, nil
}

// Keyring reads the value of [SigningSecret]: secrets between commas or on lines
// of their own, oldest first.
func Keyring(value string) (*signing.Keyring, error) { return KeyringFrom(SigningSecret, value) }

// KeyringFrom is [Keyring] for secrets that may come from a file. source names them in errors.
func KeyringFrom(source, value string) (*signing.Keyring, error) {
	var secrets []string
	for entry := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '\n' }) {
		bare, retired := strings.CutPrefix(strings.TrimSpace(entry), signing.Retired)
		if bare == "" {
			continue
		}
		secret, err := CheckSecret(fmt.Sprintf("secret %d of %s", len(secrets)+1, source), bare)
		if err != nil {
			return nil, err
		}
		if retired {
			secret = signing.Retired + secret
		}
		secrets = append(secrets, secret)
	}
	ring := signing.NewKeyring(secrets...)
	if len(ring.PublicKeys().Keys) == 0 {
		return nil, fmt.Errorf("%s has no secret that is not retired", source)
	}
	return ring, nil
}

// LogOptions returns the logging that the environment asks for.
func LogOptions() (*slog.HandlerOptions, error) {
	var level slog.Level
	if text := strings.TrimSpace(os.Getenv(LogLevel)); text != "" && level.UnmarshalText([]byte(text)) != nil {
		return nil, fmt.Errorf("%s is %q, and must be debug, info, warn or error", LogLevel, text)
	}
	return &slog.HandlerOptions{Level: level}, nil
}
