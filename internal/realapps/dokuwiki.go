package realapps

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/chaperone/chaperone/internal/outside"
)

var dokuWikiPackages = []string{"dokuwiki", "libjs-jquery", "libjs-jquery-cookie", "libjs-jquery-ui", "libphp-simplepie", "php-geshi", "php-phpseclib"}

const (
	wikiData     = "var/lib/dokuwiki/data/"
	wikiSettings = `<?php
$conf['useacl'] = 1;
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
$conf['superuser'] = '@admin';
`
)

var wikiContent = map[string]string{
	"etc/dokuwiki/local.php":              wikiSettings,
	"var/lib/dokuwiki/acl/acl.auth.php":   "* @ALL 1\n* @user 16\n",
	"var/lib/dokuwiki/acl/users.auth.php": fmt.Sprintf("%s:%x:Ann:ann@example.com:admin,user\n", userName, sha1.Sum([]byte(password))),
	wikiData + "pages/start.txt":          "====== Office ======\nSee [[team:rota]].\n",
	wikiData + "pages/team/rota.txt":      "====== Rota ======\nBea waters the plants on Friday.\n",
	wikiData + "pages/hours.txt":          "Open at nine.\n",
	wikiData + "pages/scratch.txt":        "Nothing of worth.\n",
	wikiData + "media/old.pdf":            "%PDF-1.4\n",
	wikiData + "media/team/map.pdf":       "%PDF-1.4\n",
	wikiData + "pages/menu.txt":           "Soup on Monday.\n",
	"menu.txt":                            "Vandalised.\n",
	"receipt.pdf":                         "%PDF-1.4\n% a receipt\n",
}

// StartDokuWiki starts DokuWiki, from Debian's package, under PHP's own server.
func StartDokuWiki(ctx context.Context) (*App, error) {
	return start("DokuWiki", func(a *App) error {
		if _, err := exec.LookPath("php"); err != nil {
			return errors.New("it needs PHP: apt-get install php-cli php-xml")
		}
		if err := a.unpackDokuWiki(ctx); err != nil {
			return err
		}
		if err := a.writeFiles(wikiContent); err != nil {
			return err
		}
		// Debian's PHP does not say where sessions go unless its web server is set up.
		server := exec.Command("php", "-d", "session.save_path="+a.dir, "-S", a.address(), "-t", filepath.Join(a.dir, "usr/share/dokuwiki"))
		server.Env = []string{"HOME=" + a.dir}
		if err := a.serve(ctx, server); err != nil {
			return err
		}
		a.signIn, a.Chores = a.wikiSignIn, a.wikiChores()
		// Saving over a page that is older than this second gives it a history.
		tools, yesterday := filepath.Join(a.dir, "usr/share/dokuwiki/bin"), time.Now().AddDate(0, 0, -1)
		return errors.Join(
			os.Chtimes(filepath.Join(a.dir, wikiData, "pages/menu.txt"), yesterday, yesterday),
			run(exec.CommandContext(ctx, "php", filepath.Join(tools, "dwpage.php"), "-u", userName, "commit", "-m", "oops", filepath.Join(a.dir, "menu.txt"), "menu")),
			run(exec.CommandContext(ctx, "php", filepath.Join(tools, "indexer.php"), "-q")),
		)
	})
}

var systemPath = regexp.MustCompile(`(['"])(/etc/dokuwiki|/var/lib/dokuwiki|/usr/share/)`)

// unpackDokuWiki unpacks the packages into the app's folder, and points their fixed paths there.
func (a *App) unpackDokuWiki(ctx context.Context) error {
	cache, err := outside.Folder(ctx, "dokuwiki", append([]string{"apt-get", "download"}, dokuWikiPackages...))
	if err != nil {
		return err
	}
	packages, err := filepath.Glob(filepath.Join(cache, "*.deb"))
	for _, file := range packages {
		err = errors.Join(err, run(exec.CommandContext(ctx, "dpkg-deb", "-x", file, a.dir)))
	}
	if err != nil {
		return err
	}
	return filepath.WalkDir(a.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if target, err := os.Readlink(path); err == nil && filepath.IsAbs(target) {
			return errors.Join(os.Remove(path), os.Symlink(a.dir+target, path))
		}
		if !entry.Type().IsRegular() || !strings.HasSuffix(path, ".php") {
			return nil
		}
		source, err := os.ReadFile(path)
		if err != nil || !systemPath.Match(source) {
			return err
		}
		return os.WriteFile(path, systemPath.ReplaceAll(source, []byte("${1}"+a.dir+"${2}")), 0o644)
	})
}

func (a *App) wikiSignIn(ctx context.Context) error {
	page, err := a.fetch(ctx, http.MethodPost, "/doku.php?id=start", url.Values{"do": {"login"}, "u": {userName}, "p": {password}})
	if err != nil {
		return err
	}
	return holds(page, "do=logout")
}

// wikiSignedOut reads the server's log, since the browser's session is not the client's.
func (a *App) wikiSignedOut(context.Context, string) error {
	log, err := os.ReadFile(filepath.Join(a.dir, "server.log"))
	return errors.Join(err, holds(string(log), "do=logout"))
}

// wikiHolds checks a file of the wiki's data. With no parts, the file must be gone.
func (a *App) wikiHolds(name string, parts ...string) func(context.Context, string) error {
	return func(context.Context, string) error {
		text, err := os.ReadFile(filepath.Join(a.dir, wikiData, name))
		switch {
		case len(parts) == 0 && errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case len(parts) == 0:
			return fmt.Errorf("%s is still there", name)
		}
		return holds(string(text), parts...)
	}
}
