package admin

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// ParseURLs reads one address of a service, or several with commas between them.
func ParseURLs(typed string) ([]string, error) {
	urls := strings.Split(typed, ",")
	for i := range urls {
		var err error
		if urls[i], err = ParseURL(urls[i]); err == nil {
			continue
		}
		if len(urls) > 1 {
			err = fmt.Errorf("%w (address %d of %d)", err, i+1, len(urls))
		}
		return nil, err
	}
	return urls, nil
}

// ParseURL reads a service's address as it was typed or pasted. Its errors do
// not repeat the text, which may hold a password.
func ParseURL(typed string) (string, error) {
	text := strings.TrimSpace(typed)
	if text == "" {
		return "", errors.New("is empty")
	}
	if !strings.Contains(text, "://") {
		return "", errors.New("has no scheme; start it with https://, or with http:// for a local service")
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "":
		return "", errors.New("is not an address such as https://licenses.example.com")
	case u.Scheme != "http" && u.Scheme != "https":
		return "", errors.New("must start with https:// or http://")
	case u.User != nil || strings.ContainsAny(text, "?#"):
		return "", errors.New("must not have a user name, a query or a fragment")
	}
	u.Host = strings.ToLower(u.Host)
	return strings.TrimRight(u.String(), "/"), nil
}
