package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatlease/seatlease/cmd/seatlease/internal/admin"
	"github.com/seatlease/seatlease/internal/host/serve"
	"github.com/seatlease/seatlease/internal/host/settings"
)

const (
	urlVariable  = "SEATLEASE_URL"
	dataVariable = "SEATLEASE_DATA"

	urlHelp = "the service's `URL`, or several with commas (default: " + urlVariable + ", or else the local serve)"

	connectionHelp = `The service is at --url or SEATLEASE_URL, and SEATLEASE_ADMIN_TOKEN holds the
token. A local "seatlease serve" needs neither: its data folder has both.`
)

// connection is the flags that say where the service is.
type connection struct {
	urls []string
	data string
}

func (c *connection) addFlags(cmd *cobra.Command) {
	cmd.PersistentFlags().Func("url", urlHelp, into(&c.urls, admin.ParseURLs))
	addDataFlag(cmd, &c.data)
}

func addDataFlag(cmd *cobra.Command, data *string) {
	cmd.PersistentFlags().Func("data", "the data folder `DIR` of serve (default: "+dataVariable+", or else one in the user's configuration folder)", into(data, parseNonBlank))
	must(cmd.MarkPersistentFlagDirname("data"))
}

func dataFolder(flag string) (serve.Folder, error) {
	if flag != "" {
		return serve.Folder(flag), nil
	}
	if dir := os.Getenv(dataVariable); dir != "" {
		return serve.Folder(dir), nil
	}
	folder, err := serve.DefaultFolder()
	if err != nil {
		return "", fmt.Errorf("there is no default data folder (%w); give --data or set %s", err, dataVariable)
	}
	return folder, nil
}

func trimmedEnv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// serviceURLs returns the addresses that were given, or else that of the local serve.
func (c *connection) serviceURLs() ([]string, error) {
	// The admin client and the holders of `seatlease check` both use the default transport.
	if folder, err := dataFolder(c.data); err == nil {
		http.DefaultTransport = folder.Transport(http.DefaultTransport)
	}
	if c.urls != nil {
		return c.urls, nil
	}
	if typed := trimmedEnv(urlVariable); typed != "" {
		urls, err := admin.ParseURLs(typed)
		if err != nil {
			return nil, fmt.Errorf("%s %w", urlVariable, err)
		}
		return urls, nil
	}
	folder, err := dataFolder(c.data)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s is not set", urlVariable), err)
	}
	if url := folder.URL(); url != "" {
		return []string{url}, nil
	}
	return nil, fmt.Errorf("no service to talk to: set %s or give --url, or start `seatlease serve` on the data folder %s", urlVariable, folder)
}

// adminClient returns a client with an admin token.
func (c *connection) adminClient() (admin.Client, error) {
	urls, err := c.serviceURLs()
	if err != nil {
		return admin.Client{}, err
	}
	if token := trimmedEnv(settings.AdminToken); token != "" {
		return admin.NewClient(urls, token), nil
	}
	// Send the folder's token only to the address exactly as the folder records it, and
	// to no other in the list. localhost may also resolve to ::1, where another program
	// could be listening.
	if folder, err := dataFolder(c.data); err == nil {
		local, token := folder.URL(), folder.AdminToken()
		isLocal := func(url string) bool { return local == strings.Replace(url, "://localhost:", "://127.0.0.1:", 1) }
		if token != "" && slices.ContainsFunc(urls, isLocal) {
			return admin.NewClient([]string{local}, token), nil
		}
	}
	return admin.Client{}, fmt.Errorf("%s is not set, and the data folder has no token for %s", settings.AdminToken, strings.Join(urls, " or "))
}

// asAdmin returns a RunE that calls job with an admin client.
func (c *connection) asAdmin(job func(cmd *cobra.Command, client admin.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := c.adminClient()
		if err != nil {
			return err
		}
		return job(cmd, client, args)
	}
}

// onLicense is asAdmin for a command whose first argument is a LICENSE. The job gets
// that argument in a form that the client can put in a path.
func (c *connection) onLicense(job func(cmd *cobra.Command, client admin.Client, args []string) error) func(*cobra.Command, []string) error {
	return c.asAdmin(func(cmd *cobra.Command, client admin.Client, args []string) error {
		lic, err := client.Locate(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return job(cmd, client, append([]string{lic}, args[1:]...))
	})
}
