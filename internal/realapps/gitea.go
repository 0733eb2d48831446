package realapps

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chaperone/chaperone/internal/outside"
)

const giteaVersion = "1.25.5"

const giteaSettings = `RUN_USER = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
ROOT_URL = %s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// giteaContent is posted to the API, path then body.
var giteaContent = [][2]string{
	{"/user/repos", `{"name":"notes","auto_init":true,"default_branch":"main"}`},
	{"/repos/ann/notes/contents/docs/plan.md", `{"content":"U2hpcCBpbiBNYXJjaC4K"}`},
	{"/repos/ann/notes/labels", `{"name":"bug","color":"#cc0000"}`},
	{"/repos/ann/notes/labels", `{"name":"urgent","color":"#cc6600"}`},
	{"/repos/ann/notes/labels", `{"name":"obsolete","color":"#666666"}`},
	{"/repos/ann/notes/labels", `{"name":"outdated","color":"#999999"}`},
	{"/repos/ann/notes/issues", `{"title":"Delete button does not send payment","body":"It fails with code 7731."}`},
	{"/repos/ann/notes/issues", `{"title":"Printer jams"}`},
	{"/repos/ann/notes/issues", `{"title":"Lights flicker"}`},
	{"/repos/ann/notes/issues", `{"title":"Door sticks"}`},
	{"/repos/ann/notes/issues", `{"title":"Kettel leaks"}`},
}

// StartGitea starts Gitea, from conda-forge.
func StartGitea(ctx context.Context) (*App, error) {
	return start("Gitea", func(a *App) error {
		prefix, err := outside.Folder(ctx, "gitea-"+giteaVersion, []string{"micromamba", "create", "-y", "-q", "-p", "./env", "-c", "conda-forge", "gitea=" + giteaVersion})
		if err != nil {
			return err
		}
		gitea, err := a.prepareGitea(ctx, filepath.Join(prefix, "env", "bin", "gitea"))
		if err != nil {
			return err
		}
		for _, args := range [][]string{
			{"migrate"},
			{"admin", "user", "create", "--username", userName, "--password", password, "--email", "ann@example.com", "--must-change-password=false"},
		} {
			if err := run(gitea(args...)); err != nil {
				return err
			}
		}
		if err := a.serve(ctx, gitea("web")); err != nil {
			return err
		}
		for _, item := range giteaContent {
			if _, err := a.giteaAPI(ctx, http.MethodPost, item[0], item[1]); err != nil {
				return err
			}
		}
		a.signIn, a.Chores = a.giteaSignIn, a.giteaChores()
		return nil
	})
}

// prepareGitea writes the settings, and returns a maker of Gitea's commands.
func (a *App) prepareGitea(ctx context.Context, binary string) (func(...string) *exec.Cmd, error) {
	account, err := user.Current()
	root := os.Geteuid() == 0
	if root {
		account, err = user.Lookup("nobody")
	}
	if err != nil {
		return nil, err
	}
	_, port, _ := strings.Cut(a.address(), ":")
	if err := a.writeFiles(map[string]string{"custom/conf/app.ini": fmt.Sprintf(giteaSettings, account.Username, port, a.URL)}); err != nil {
		return nil, err
	}
	command := []string{binary}
	if root {
		// Gitea refuses to run as root, and no other user can read root's cache.
		command = []string{"setpriv", "--reuid", account.Uid, "--regid", account.Gid, "--clear-groups", filepath.Join(a.dir, "gitea")}
		if err = run(exec.CommandContext(ctx, "cp", binary, a.dir)); err == nil {
			err = run(exec.CommandContext(ctx, "chown", "-R", account.Uid, a.dir))
		}
	}
	return func(args ...string) *exec.Cmd {
		gitea := exec.Command(command[0], append(command[1:len(command):len(command)], args...)...)
		gitea.Dir = a.dir
		gitea.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + a.dir, "USER=" + account.Username, "GITEA_WORK_DIR=" + a.dir}
		return gitea
	}, err
}

func (a *App) giteaAPI(ctx context.Context, method, path, body string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.URL+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth(userName, password)
	return a.send(request)
}

var giteaToken = regexp.MustCompile(`name="_csrf" value="([^"]*)"`)

func (a *App) giteaSignIn(ctx context.Context) error {
	page, err := a.fetch(ctx, http.MethodGet, "/user/login", nil)
	if err != nil {
		return err
	}
	form := url.Values{"user_name": {userName}, "password": {password}}
	if token := giteaToken.FindStringSubmatch(page); token != nil {
		form.Set("_csrf", token[1])
	}
	if page, err = a.fetch(ctx, http.MethodPost, "/user/login", form); err != nil {
		return err
	}
	return holds(page, "/user/logout")
}

// giteaHolds checks what the API says of a part of the repository.
func (a *App) giteaHolds(path string, parts ...string) func(context.Context, string) error {
	return func(ctx context.Context, _ string) error {
		state, err := a.giteaAPI(ctx, http.MethodGet, "/repos/ann/notes"+path, "")
		if err != nil {
			return err
		}
		return holds(state, parts...)
	}
}
