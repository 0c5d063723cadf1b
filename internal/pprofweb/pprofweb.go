package pprofweb

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/pprof/driver"
	"github.com/google/pprof/profile"
)

// Page is what to show, and how to tell the user.
type Page struct {
	// Profile is in pprof's format. If Base is set, the page shows Profile less Base.
	Profile, Base []byte
	OpenBrowser   bool
	// Ready is called once the page can be loaded.
	Ready func(url string)
	// Log gets pprof's complaints.
	Log func(message string)
}

// Serve answers requests until ctx ends. The listener must be on a loopback address.
func (p Page) Serve(ctx context.Context, listener net.Listener) error {
	arguments := []string{"-http", listener.Addr().String(), "-symbolize", "none"}
	if p.Base != nil {
		arguments = append(arguments, "-diff_base", "base")
	}
	return driver.PProf(&driver.Options{
		Flagset: flags{flag.NewFlagSet("pprof", flag.PanicOnError), append(arguments, "profile")},
		Fetch:   profiles{"profile": p.Profile, "base": p.Base},
		UI:      console{p},
		HTTPServer: func(ui *driver.HTTPServerArgs) error {
			server := &http.Server{Handler: ownPagesOnly(ui.Handlers), ReadHeaderTimeout: time.Minute}
			defer context.AfterFunc(ctx, func() { _ = server.Close() })()
			p.Ready("http://" + listener.Addr().String() + "/")
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		},
	})
}

// ownPagesOnly refuses a request under a foreign name: a web site can point its own name at the
// loopback address, and would then be allowed to read the answers.
func ownPagesOnly(pages map[string]http.Handler) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		switch page := pages[r.URL.Path]; {
		case !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback():
			http.Error(w, "this server answers only to localhost", http.StatusForbidden)
		case page == nil:
			http.NotFound(w, r)
		default:
			page.ServeHTTP(w, r)
		}
	}))
}

// profiles is a [driver.Fetcher].
type profiles map[string][]byte

func (all profiles) Fetch(name string, _, _ time.Duration) (*profile.Profile, string, error) {
	p, err := profile.ParseData(all[name])
	return p, "", err
}

// flags is a [driver.FlagSet] with a command line of its own.
type flags struct {
	*flag.FlagSet
	arguments []string
}

func (f flags) StringList(name, value, usage string) *[]*string {
	return &[]*string{f.String(name, value, usage)}
}

func (f flags) Parse(func()) []string {
	_ = f.FlagSet.Parse(f.arguments) // it panics instead
	return f.Args()
}

func (flags) ExtraUsage() string   { return "" }
func (flags) AddExtraUsage(string) {}

// console is a [driver.UI] that passes on only errors.
type console struct{ page Page }

func (c console) PrintErr(args ...any)              { c.page.Log(strings.TrimSpace(fmt.Sprint(args...))) }
func (c console) WantBrowser() bool                 { return c.page.OpenBrowser }
func (console) Print(...any)                        {}
func (console) ReadLine(string) (string, error)     { return "", io.EOF }
func (console) IsTerminal() bool                    { return false }
func (console) SetAutoComplete(func(string) string) {}
