package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"
)

const (
	// maxLogBytes is the size past which a log is set aside, in place of the one set aside before.
	maxLogBytes      = 32 << 20
	logCheckInterval = time.Minute
)

func (f *folder) logPath(name string) string { return f.path(logsDir, name+".log") }

func (f *folder) openLog(name string) (*os.File, error) {
	return openForInvoker(f.logPath(name), os.O_APPEND)
}

func openForInvoker(path string, flag int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW|flag, 0o600)
	if err != nil {
		return nil, err
	}
	if err := giveToInvoker(path); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// boundLog trims a log now, and from time to time until ctx ends.
func (f *folder) boundLog(ctx context.Context, name string, warn func(error)) {
	for {
		if err := f.trimLog(name, maxLogBytes); err != nil {
			warn(fmt.Errorf("set aside %s: %w", f.logPath(name), err))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(logCheckInterval):
		}
	}
}

// trimLog copies a log's end and empties it in place, since its program keeps it open. It empties it on a full disk too.
func (f *folder) trimLog(name string, limit int64) error {
	log, err := os.OpenFile(f.logPath(name), os.O_RDWR|syscall.O_NOFOLLOW, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer log.Close()
	if size, err := log.Seek(0, io.SeekEnd); err != nil || size <= limit {
		return err
	}
	if _, err := log.Seek(-limit, io.SeekEnd); err != nil {
		return err
	}
	old, err := openForInvoker(log.Name()+".old", os.O_TRUNC)
	if err == nil {
		defer old.Close()
		_, err = io.Copy(old, log)
	}
	return errors.Join(err, log.Truncate(0))
}

// withLog adds the end of a program's log to an error about that program.
func (f *folder) withLog(err error, name string) error {
	log, _ := os.ReadFile(f.logPath(name))
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return fmt.Errorf("%w\n%s ends with:\n  %s", err, f.logPath(name), strings.Join(lines[max(0, len(lines)-8):], "\n  "))
}
