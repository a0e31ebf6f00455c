package dev

import (
	"fmt"
	"io"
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
