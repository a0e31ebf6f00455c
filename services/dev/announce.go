package dev

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/glovebox/glovebox/services/internal/auth"
)

// notifyVariable names the socket on which systemd waits to hear that a unit is ready.
const notifyVariable = "NOTIFY_SOCKET"

// announce tells whoever started the stack that it is ready, and how to reach it.
func (s *stack) announce(ctx context.Context, runtimes []offeredRuntime) error {
	api := s.api()
	link, err := operatorLink(ctx, s.pool, api.url)
	if err != nil {
		return err
	}
	env := fmt.Sprintf("export GLOVEBOX_URL=%s\nexport GLOVEBOX_API_KEY=%s\nexport GLOVEBOX_ADMIN_KEY=%s\n",
		shellWord(api.url), api.key, s.secrets.AdminKey.Key)
	env += fmt.Sprintf("export E2B_API_URL=%s\nexport E2B_SANDBOX_URL=%[1]s\nexport E2B_VOLUME_API_URL=%[1]s\nexport E2B_API_KEY=%s\n",
		shellWord(api.url), auth.KeyForE2B(api.key))
	if err := s.folder.publish(envFile, env); err != nil {
		return err
	}

	envPath, socket := shellWord(s.folder.path(envFile)), os.Getenv(notifyVariable)
	if socket == "" {
		s.console.print("\nGlovebox is ready. Ctrl-C pauses its sandboxes and stops it.\n\n" + welcome(api.url, api.key, link, envPath, runtimes))
		return nil
	}
	// A unit's output goes to the journal, which is no place for keys.
	if err := s.folder.publish(welcomeFile, welcome(api.url, api.key, link, "<(sudo cat "+envPath+")", runtimes)); err != nil {
		return err
	}
	s.console.say("Glovebox is ready at %s. Its key and a sign-in link are in %s", api.url, s.folder.path(welcomeFile))
	return tellSystemd(socket)
}

func tellSystemd(socket string) error {
	connection, err := net.Dial("unixgram", socket)
	if err != nil {
		return fmt.Errorf("tell systemd that the stack is ready: %w", err)
	}
	defer connection.Close()
	_, err = io.WriteString(connection, "READY=1")
	return err
}

// welcome is what the user reads once the stack is up.
func welcome(url, key, link, envSource string, runtimes []offeredRuntime) string {
	var text strings.Builder
	names := make([]string, len(runtimes))
	for i, runtime := range runtimes {
		names[i] = fmt.Sprintf("%s (%s)", runtime.Name, runtime.Isolation)
	}
	fmt.Fprintf(&text, "  Address   %s\n  API key   %s\n  Runtimes  %s\n", url, key, strings.Join(names, ", "))
	fmt.Fprintf(&text, "  In a shell, `source %s` sets GLOVEBOX_URL, GLOVEBOX_API_KEY, GLOVEBOX_ADMIN_KEY and E2B's variables.\n\n", envSource)
	fmt.Fprintf(&text, "Open the dashboard with this link, which works once and for an hour:\n\n  %s\n\n", link)
	fmt.Fprintf(&text, "Run Python in a new sandbox:\n\n%s\n\n", curlLine(url, key, runtimes[0].Name))
	for _, other := range runtimes[1:] {
		fmt.Fprintf(&text, "For the same on %s, change %q to %[1]q in that line.\n\n", other.Name, runtimes[0].Name)
	}
	return text.String()
}

func curlLine(url, key, runtime string) string {
	curl := fmt.Sprintf(`curl -sS -H 'Authorization: Bearer %s' -H 'Content-Type: application/json'`, key)
	create := fmt.Sprintf(`%s -d '{"runtime":"%s"}' %s/v1/sandboxes | grep -o '"id":"[^"]*' | cut -d'"' -f4`, curl, runtime, url)
	const command = `{"argv":["python3","-c","import os; print(6 * 7, os.uname().release)"]}`
	return fmt.Sprintf(`%s -d '%s' %s/v1/sandboxes/$(%s)/exec`, curl, command, url, create)
}

func shellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
