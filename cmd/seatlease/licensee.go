package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatlease/seatlease/cmd/seatlease/internal/admin"
	"github.com/seatlease/seatlease/internal/host/serve"
	"github.com/seatlease/seatlease/internal/license"
	"github.com/seatlease/seatlease/pkg/client"
	"github.com/seatlease/seatlease/pkg/lease"
)

const (
	keyVariable        = "SEATLEASE_KEY"
	borrowFileVariable = "SEATLEASE_BORROW_FILE"
	publicKeyVariable  = "SEATLEASE_PUBLIC_KEY_FILE"
)

// licensee is the settings of a command that acts with a license key.
type licensee struct {
	urls, holder, product, publicKeyFile, borrowFile string
}

func (l *licensee) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("url", "the service's `URL`, or several with commas (default: "+urlVariable+", or else the local serve)", into(&l.urls, parseFilled))
	flags.Func("holder", "the `NAME` that teammates see (default user@host)", into(&l.holder, parseFilled))
	flags.Func("product", "refuse a license that is not for this `PRODUCT`", into(&l.product, parseFilled))
	flags.Func("public-key", "trust only leases signed with the keys in this PEM `FILE` (default: "+publicKeyVariable+")", into(&l.publicKeyFile, parseFilled))
	flags.Func("borrow-file", "the `FILE` of a borrowed lease (default: "+borrowFileVariable+", or else one for this license in the user's configuration folder)", into(&l.borrowFile, parseFilled))
	must(cmd.MarkFlagFilename("public-key"))
	must(cmd.MarkFlagFilename("borrow-file"))
}

// client has no addresses yet, and needs no key if it is given a borrowed lease.
func (l *licensee) client() (c *client.Client, err error) {
	c = &client.Client{Key: variable(keyVariable), Holder: l.holder, Product: l.product}
	c.BorrowFile = cmp.Or(l.borrowFile, variable(borrowFileVariable))
	if c.Key == "" && c.BorrowFile == "" {
		return nil, errNoKey
	}
	if c.PublicKeys, err = l.publicKeys(); err != nil {
		return nil, err
	}
	switch c.SkipVerify = c.PublicKeys == ""; {
	case c.SkipVerify && c.BorrowFile != "":
		return nil, errLoanNeedsKey
	case !c.SkipVerify && c.BorrowFile == "":
		c.BorrowFile = defaultBorrowFile(c.Key)
	}
	return c, nil
}

var errNoKey = wrongUsage("%s is not set: it holds the license key", keyVariable)

var errLoanNeedsKey = wrongUsage("a borrowed lease is checked against a pinned key: give --public-key or set %s", publicKeyVariable)

func (l *licensee) publicKeys() (string, error) {
	file := cmp.Or(l.publicKeyFile, variable(publicKeyVariable))
	if file == "" {
		return "", nil
	}
	pem, err := os.ReadFile(file)
	if err == nil {
		_, err = lease.ParseKeys(string(pem))
	}
	if err != nil {
		return "", wrongUsage("the public key in %s: %w", file, err)
	}
	return string(pem), nil
}

func (l *licensee) addresses() (urls []string, err error) {
	list := cmp.Or(l.urls, variable(urlVariable))
	if list == "" {
		if list, err = new(connection).serviceURL(); err != nil {
			return nil, err
		}
	}
	for typed := range strings.SplitSeq(list, ",") {
		url, err := admin.ParseURL(typed)
		if err != nil {
			return nil, wrongUsage("the service's address %w", err)
		}
		urls = append(urls, url)
	}
	return urls, nil
}

// defaultBorrowFile is "" for what is no key, or a user without a home.
func defaultBorrowFile(typedKey string) string {
	key, keyErr := license.ParseKey(typedKey)
	folder, folderErr := serve.DefaultFolder()
	if keyErr != nil || folderErr != nil {
		return ""
	}
	return filepath.Join(string(folder), "borrowed-"+key.LicenseID()+".json")
}

// Exit statuses after sysexits.h.
const (
	exitUnreachable = 69
	exitNoSeat      = 75
	exitRefused     = 77
)

// unlicensed gives a failure of the client its exit status.
func unlicensed(err error) error {
	status := exitRefused
	switch {
	case errors.Is(err, client.ErrNoSeats), errors.Is(err, client.ErrHolderLimit), errors.Is(err, client.ErrNoCredits):
		status = exitNoSeat
	case errors.Is(err, client.ErrUnavailable), errors.Is(err, client.ErrNotFound):
		status = exitUnreachable
	case errors.Is(err, client.ErrInvalidRequest):
		status = exitUsage
	}
	return &exitError{status, err}
}
