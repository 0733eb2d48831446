package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chaperone/chaperone/daemon"
	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/daemon/mcp"
	"github.com/chaperone/chaperone/policy"
)

func (a *app) mcpCommand() *cobra.Command {
	var (
		options = mcp.Options{Version: daemon.Version()}
		scope   scopeFlags
		address string
	)
	command := &cobra.Command{
		Use:   "mcp --allow HOST... [--act]",
		Short: "Lend the guarded browser to an MCP client",
		Long: "Serve MCP on stdin and stdout, or with --http over streamable HTTP. The client can only read,\n" +
			"unless you give --act; even then each change waits for you. If no daemon is running, this starts\n" +
			"one, with the flags of serve, and leaves it running.",
		Example: `  chaperone mcp --allow github.com
  chaperone mcp --allow localhost:3000 --act --launch
  chaperone mcp --allow example.com --http 127.0.0.1:7718`,
		Args: takes(),
	}
	scope.add(command)
	flags := command.Flags()
	flags.BoolVar(&options.Act, "act", false, "offer the tools that click and type")
	flags.DurationVar(&options.Wait, "wait", mcp.DefaultWait, "how long a call waits for you before it returns the approval's id")
	flags.IntVar(&options.Scope.MaxOperations, "max-operations", 0, "give each client a budget of `N` calls")
	flags.StringVar(&address, "http", "", "serve streamable HTTP on this loopback `address`")
	addDaemonFlags(flags)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := scope.fill(&options.Scope); err != nil {
			return err
		}
		if err := checkLending(options); err != nil {
			return err
		}
		ctx := command.Context()
		options.Connect = (&starter{flags: flags, home: a.home}).connect
		server := mcp.New(options)
		serve := server.ServeStdio
		if address != "" {
			listener, token, err := a.listenForMCP(server, address)
			if err != nil {
				return err
			}
			serve = func(ctx context.Context) error { return server.Serve(ctx, listener, token) }
		}
		// The daemon and its browser get ready while the client does. A failure is told again at the first call.
		go func() {
			if _, err := options.Connect(ctx); err != nil && ctx.Err() == nil {
				a.tell("chaperone: %v", err)
			}
		}()
		return serve(ctx)
	}
	return command
}

// checkLending refuses at the start what the daemon would refuse at the first call.
func checkLending(options mcp.Options) error {
	sites, err := policy.ParseSites(options.Scope.Allow)
	_, assetsErr := policy.ParseSites(options.Scope.AllowAssets)
	permitErr := policy.Confirm{Permit: options.Scope.Permit}.Validate()
	switch {
	case err != nil:
		return usage("--allow: %v", err)
	case len(sites) == 0:
		return usage("no site is allowed; name those that the client may use, as in --allow example.com")
	case assetsErr != nil:
		return usage("--allow-assets: %v", assetsErr)
	case permitErr != nil:
		return usage("--permit: %v", permitErr)
	case len(options.Scope.Permit) > 0 && !options.Act:
		return usage("--permit needs --act")
	case options.Wait <= 0 || options.Scope.MaxOperations < 0:
		return usage("--wait and --max-operations must be more than 0")
	}
	return nil
}

// listenForMCP opens the port, and prints what a client needs.
func (a *app) listenForMCP(server *mcp.Server, address string) (listener net.Listener, token string, err error) {
	if err := daemon.CheckLoopback(address); err != nil {
		return nil, "", usage("--http: %v", err)
	}
	if token, err = server.Token(a.home); err != nil {
		return nil, "", err
	}
	if listener, err = net.Listen("tcp", address); err != nil {
		return nil, "", fmt.Errorf("%w; pick another port for --http", err)
	}
	url := "http://" + listener.Addr().String() + mcp.Path
	return listener, token, a.result(map[string]string{"url": url, "token": token}, url+"\nAuthorization: Bearer "+token)
}

// starter finds the daemon, or starts one.
type starter struct {
	flags *pflag.FlagSet
	home  string
	mu    sync.Mutex
}

const spawnPatience = 30 * time.Second

func (s *starter) connect(ctx context.Context) (*client.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	find := func() (*client.Client, error) { return client.DiscoverAsAgent(s.home) }
	if c, err := awaitDaemon(ctx, 0, find); client.CodeOf(err) != client.CodeNoDaemon {
		return c, err
	}
	config, err := loadConfig(s.flags)
	if err != nil {
		return nil, err
	}
	waiting, quit := context.WithCancel(ctx)
	defer quit()
	lastWords, err := spawnDaemon(config.Home, serveArguments(s.flags), quit)
	if err != nil {
		return nil, fmt.Errorf("cannot start the daemon: %w", err)
	}
	if c, err := awaitDaemon(waiting, spawnPatience, find); err == nil || ctx.Err() != nil {
		return c, err
	}
	// It may have lost to a daemon that another client started.
	if c, err := awaitDaemon(ctx, startGrace, find); err == nil {
		return c, nil
	}
	return nil, fmt.Errorf("the daemon did not start: %s", lastWords())
}

// serveArguments are those of a daemon that runs unattended, with the settings that were given as flags.
func serveArguments(flags *pflag.FlagSet) []string {
	args := []string{"serve", "--log-to-file"}
	for _, name := range daemonFlags {
		if flags.Changed(name) {
			args = append(args, "--"+name+"="+flags.Lookup(name).Value.String())
		}
	}
	for _, arg := range chromeArguments(flags) {
		args = append(args, "--chrome-arg="+arg)
	}
	return args
}

// spawnDaemon starts a daemon that outlives this process. lastWords reads why it quit.
func spawnDaemon(home string, args []string, exited func()) (lastWords func() string, err error) {
	program, err := os.Executable()
	if err == nil {
		err = os.MkdirAll(home, 0o700)
	}
	if err != nil {
		return nil, err
	}
	path := filepath.Join(home, "daemon.stderr")
	stderr, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	process := exec.Command(program, args...)
	process.Stderr, process.SysProcAttr = stderr, detached()
	if err := process.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = process.Wait() // Its stderr says why.
		exited()
	}()
	return func() string {
		said, _ := os.ReadFile(path)
		lines := strings.Split(strings.TrimSpace(string(said)), "\n")
		return strings.TrimPrefix(lines[len(lines)-1], "chaperone: ")
	}, nil
}
