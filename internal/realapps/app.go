// Package realapps installs Gitea and DokuWiki into the user's cache, starts
// fresh copies on loopback, and describes chores in them: each with its task,
// a script for a stand-in model, and a check of the server's state.
//
// It needs Debian or a relative of it, with micromamba, git, php-cli and php-xml.
package realapps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chaperone/chaperone/internal/modeltest"
)

const (
	userName = "ann"
	password = "only-for-loopback-1"
)

// Chore is one task. A chore can be done once in each copy of its application, in any order.
type Chore struct {
	Name, Task string
	// Path is where it starts.
	Path string
	// Files are the paths that it may upload.
	Files []string
	// Changes is how many changes it intends, and so how many questions it may ask.
	Changes int
	// Script does the chore as a model would.
	Script modeltest.Script
	// Check looks at the server's state, or for a chore that only reads, at the answer.
	Check func(ctx context.Context, answer string) error
}

// App is a running application, with one user and some content.
type App struct {
	Name string
	// URL is its address, and the one entry that a run's allowlist needs.
	URL    string
	Chores []Chore

	dir    string
	server *exec.Cmd
	// client holds the user's latest session.
	client *http.Client
	signIn func(context.Context) error
}

// Starters start each application.
var Starters = map[string]func(context.Context) (*App, error){"Gitea": StartGitea, "DokuWiki": StartDokuWiki}

// start runs setUp on an empty App, and leaves nothing behind if it fails.
func start(name string, setUp func(*App) error) (*App, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	a := &App{Name: name, URL: "http://" + listener.Addr().String(), client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	if err := listener.Close(); err != nil {
		return nil, err
	}
	if a.dir, err = os.MkdirTemp("", "realapps-"); err == nil {
		err = setUp(a)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w", name, err), a.Close())
	}
	return a, nil
}

func (a *App) address() string { return strings.TrimPrefix(a.URL, "http://") }

// serve starts the server, and waits until it answers.
func (a *App) serve(ctx context.Context, server *exec.Cmd) error {
	log, err := os.Create(filepath.Join(a.dir, "server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		return err
	}
	a.server = server
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for tick := time.Tick(100 * time.Millisecond); ; {
		_, err = a.fetch(ctx, http.MethodGet, "/", nil)
		if err == nil {
			return nil
		}
		if _, unanswered := errors.AsType[*url.Error](err); !unanswered {
			cancel()
		}
		select {
		case <-tick:
		case <-ctx.Done():
			output, _ := os.ReadFile(log.Name())
			return fmt.Errorf("%w; its log ends: %s", err, output[max(0, len(output)-1000):])
		}
	}
}

// Close ends the server and removes its data.
func (a *App) Close() error {
	if a.server != nil {
		_ = a.server.Process.Kill()
		_ = a.server.Wait()
	}
	return os.RemoveAll(a.dir)
}

// SignIn starts a new session, and returns its cookies for the browser. Call it before each chore.
func (a *App) SignIn(ctx context.Context) ([]*http.Cookie, error) {
	address, err := url.Parse(a.URL)
	if err != nil {
		return nil, err
	}
	if a.client.Jar, err = cookiejar.New(nil); err != nil {
		return nil, err
	}
	err = a.signIn(ctx)
	return a.client.Jar.Cookies(address), err
}

// fetch makes a request in the user's session.
func (a *App) fetch(ctx context.Context, method, path string, form url.Values) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.URL+path, strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return a.send(request)
}

func (a *App) send(request *http.Request) (string, error) {
	response, err := a.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s: %.200s", request.Method, request.URL.Path, response.Status, body)
	}
	return string(body), err
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", command.Args[0], err, output[max(0, len(output)-1000):])
	}
	return nil
}

func (a *App) writeFiles(files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(a.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// holds checks a text for parts. One that starts with "!" must be absent.
func holds(text string, parts ...string) error {
	for _, part := range parts {
		if part, absent := strings.CutPrefix(part, "!"); strings.Contains(text, part) == absent {
			return fmt.Errorf("having %q is %v of: %.300s", part, absent, text)
		}
	}
	return nil
}

func answerHolds(parts ...string) func(context.Context, string) error {
	return func(_ context.Context, answer string) error { return holds(answer, parts...) }
}
