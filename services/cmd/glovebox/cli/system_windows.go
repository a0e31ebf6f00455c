package cli

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

// signalNames are the signals that are passed on to a program. Closing the console is SIGTERM.
var signalNames = map[os.Signal]glovebox.Signal{os.Interrupt: "SIGINT", syscall.SIGTERM: "SIGTERM"}

// sizeChanges gives a value whenever the terminal's size may have changed. No signal tells of that.
func sizeChanges() <-chan time.Time { return time.Tick(250 * time.Millisecond) }

// heedEscapes makes the console act on escape sequences, if it can.
func heedEscapes() (restore func()) {
	console := windows.Handle(os.Stdout.Fd())
	var mode uint32
	if windows.GetConsoleMode(console, &mode) != nil {
		return func() {}
	}
	_ = windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING|windows.DISABLE_NEWLINE_AUTO_RETURN)
	return func() { _ = windows.SetConsoleMode(console, mode) }
}
