package process

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/account"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// stdio is both ends of a process's standard streams. The daemon's ends never block a thread.
type stdio struct {
	child    []int
	input    *os.File   // Nil if the process reads /dev/null.
	outputs  []*os.File // Indexed by output.Stream.
	terminal *os.File   // If set, it is also the input and the only output.
}

func (s *stdio) openPipes(who account.Account, withInput bool) error {
	if withInput {
		input, err := s.addPipe(who, 0)
		if err != nil {
			return err
		}
		s.input = input
	} else {
		null, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("open %s: %s", os.DevNull, err.Error()) // Not to be taken for an error about the program.
		}
		s.child = append(s.child, null)
	}
	for range 2 {
		output, err := s.addPipe(who, 1)
		if err != nil {
			return err
		}
		s.outputs = append(s.outputs, output)
	}
	return nil
}

// addPipe gives the child one end of a new pipe, 0 to read or 1 to write, and returns the other.
func (s *stdio) addPipe(who account.Account, childEnd int) (*os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	s.child = append(s.child, ends[childEnd])
	own := ends[1-childEnd]
	// Only a pipe's owner can open it again as /dev/stdout.
	err := unix.Fchown(own, int(who.UID), int(who.GID))
	if err == nil {
		err = unix.SetNonblock(own, true)
	}
	if err != nil {
		_ = unix.Close(own)
		return nil, err
	}
	return os.NewFile(uintptr(own), "pipe"), nil
}

func (s *stdio) openTerminal(who account.Account, size *guestv1.TerminalSize) error {
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	s.terminal = os.NewFile(uintptr(master), "terminal")
	s.input, s.outputs = s.terminal, []*os.File{s.terminal}
	if err := unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err != nil {
		return err
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err != nil {
		return err
	}
	slave, err := unix.Open("/dev/pts/"+strconv.Itoa(int(number)), unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	s.child = []int{slave, slave, slave}
	if err := unix.Fchown(slave, int(who.UID), -1); err != nil {
		return err
	}
	// Lets the erase key remove a whole UTF-8 character.
	if modes, err := unix.IoctlGetTermios(slave, unix.TCGETS); err == nil {
		modes.Iflag |= unix.IUTF8
		_ = unix.IoctlSetTermios(slave, unix.TCSETS, modes)
	}
	return resizeTerminal(s.terminal, size)
}

func (s *stdio) closeChildEnds() {
	for _, fd := range slices.Compact(s.child) {
		_ = unix.Close(fd)
	}
	s.child = nil
}

func (s *stdio) closeOwnEnds() {
	for _, file := range append(s.outputs, s.input) {
		_ = file.Close() // Harmless on a nil or closed file.
	}
}

func checkTerminalSize(size *guestv1.TerminalSize) error {
	if min(size.GetCols(), size.GetRows()) == 0 || max(size.GetCols(), size.GetRows()) > math.MaxUint16 {
		return problem.New(problem.InvalidRequest, "a terminal has from 1 to %d columns and rows", math.MaxUint16)
	}
	return nil
}

func resizeTerminal(terminal *os.File, size *guestv1.TerminalSize) error {
	raw, err := terminal.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) {
		err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.GetCols()), Row: uint16(size.GetRows())})
	}); closed != nil {
		return os.ErrClosed
	}
	return err
}
