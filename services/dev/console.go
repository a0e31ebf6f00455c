package dev

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const progressInterval = 5 * time.Second

// console tells the user what is going on.
type console struct {
	mutex sync.Mutex
	out   io.Writer
}

func (c *console) print(text string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	_, _ = io.WriteString(c.out, text) // The stack must run, and stop, even when its terminal has gone.
}

func (c *console) say(format string, arguments ...any) {
	c.print("==> " + fmt.Sprintf(format, arguments...) + "\n")
}

// step announces work, and shows signs of life while it lasts.
func (c *console) step(title string, work func() error) error {
	return c.stepWithStatus(title, func() string { return "still working" }, work)
}

func (c *console) stepWithStatus(title string, status func() string, work func() error) error {
	c.say("%s", title)
	started := time.Now()
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	done := make(chan error)
	go func() { done <- work() }()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
			c.print(fmt.Sprintf("    %s (%s)\n", status(), time.Since(started).Round(time.Second)))
		}
	}
}

// welcome is what the user reads once the stack is up.
func welcome(url, key, link, envPath string, runtimes []offeredRuntime) string {
	var text strings.Builder
	names := make([]string, len(runtimes))
	for i, runtime := range runtimes {
		names[i] = fmt.Sprintf("%s (%s)", runtime.Name, runtime.Isolation)
	}
	fmt.Fprintf(&text, "\nGlovebox is ready. Ctrl-C pauses its sandboxes and stops it.\n\n")
	fmt.Fprintf(&text, "  Address   %s\n  API key   %s\n  Runtimes  %s\n", url, key, strings.Join(names, ", "))
	fmt.Fprintf(&text, "  In a shell, `source %s` sets GLOVEBOX_URL, GLOVEBOX_API_KEY, GLOVEBOX_ADMIN_KEY and E2B's variables.\n\n", shellWord(envPath))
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
