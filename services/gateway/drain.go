package gateway

import (
	"context"
	"net/http"
	"sync"
	"time"
)

// lastWords is how long a request that was told to end has to say so.
const lastWords = time.Second

// drain stops a server. requests counts its handlers, since the server forgets a connection that one has taken over.
func drain(server *http.Server, requests *sync.WaitGroup, stopWork func(), config Config) error {
	if config.ShutdownDelay > 0 {
		server.SetKeepAlivesEnabled(false)
		time.Sleep(config.ShutdownDelay)
	}
	// What is still running after the grace period is told why it ends, and what still lingers then is cut off.
	defer time.AfterFunc(config.ShutdownGrace, stopWork).Stop()
	limit, cancel := context.WithTimeout(context.Background(), config.ShutdownGrace+lastWords)
	defer cancel()
	if server.Shutdown(limit) != nil {
		return server.Close()
	}
	go func() {
		requests.Wait()
		cancel()
	}()
	<-limit.Done()
	return nil
}
