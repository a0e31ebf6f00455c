package main

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
)

// outlastTerminal lets a command clean up after its terminal, or a program that reads its output, has gone. The
// context ends when the terminal is closed, except under nohup.
func outlastTerminal(ctx context.Context) (context.Context, context.CancelFunc) {
	// Ctrl-C also ends a program that the output is piped to.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

// printable keeps what a host or a guest wrote from steering the terminal.
func printable(text string) string {
	quoted := strconv.QuoteToGraphic(text)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}
