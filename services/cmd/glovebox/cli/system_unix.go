//go:build unix

package cli

import (
	"os"
	"os/signal"
	"syscall"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

// signalNames are the signals that are passed on to a program.
var signalNames = map[os.Signal]glovebox.Signal{
	syscall.SIGHUP: "SIGHUP", syscall.SIGINT: "SIGINT", syscall.SIGQUIT: "SIGQUIT", syscall.SIGTERM: "SIGTERM",
	syscall.SIGUSR1: "SIGUSR1", syscall.SIGUSR2: "SIGUSR2",
}

// sizeChanges gives a value whenever the terminal's size may have changed.
func sizeChanges() <-chan os.Signal {
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, syscall.SIGWINCH)
	return changes
}

// heedEscapes makes the terminal act on escape sequences, as here it always does.
func heedEscapes() (restore func()) { return func() {} }
