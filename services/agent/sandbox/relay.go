package sandbox

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// repeatShelfLife is how long a request with guestlink.RepeatHeader may wait. It is shorter than any rollback, so
// such a wait cannot make the first try seem to have come after one.
const repeatShelfLife = 10 * time.Millisecond

// relayed lists the requests that a gateway may send to a guest, and whether each can change the sandbox.
var relayed = map[string]bool{
	"GET " + guestlink.FilePath:    false,
	"PUT " + guestlink.FilePath:    true,
	"GET " + guestlink.ArchivePath: false,
	"PUT " + guestlink.ArchivePath: true,
	"GET " + guestlink.TunnelPath:  true,

	"POST " + guestlink.LayerMarkPath:    true,
	"POST " + guestlink.LayerChangesPath: true,
	"POST " + guestlink.LayerRootPath:    true,
	"PUT " + guestlink.LayerFilesPath:    true,
	"POST " + guestlink.LayerMountPath:   true,

	"POST " + guestv1.ProcessServiceExecProcedure:       true,
	"POST " + guestv1.ProcessServiceStartProcedure:      true,
	"POST " + guestv1.ProcessServiceWriteStdinProcedure: true,
	"POST " + guestv1.ProcessServiceResizeProcedure:     true,
	"POST " + guestv1.ProcessServiceSignalProcedure:     true,
	"POST " + guestv1.ProcessServiceListProcedure:       false,
	"POST " + guestv1.ProcessServiceGetProcedure:        false,
	"POST " + guestv1.ProcessServiceOutputProcedure:     false,
	"POST " + guestv1.ProcessServiceWaitProcedure:       false,

	"POST " + guestv1.CodeServiceRunCellProcedure:          true,
	"POST " + guestv1.CodeServiceCreateContextProcedure:    true,
	"POST " + guestv1.CodeServiceInterruptContextProcedure: true,
	"POST " + guestv1.CodeServiceRestartContextProcedure:   true,
	"POST " + guestv1.CodeServiceDeleteContextProcedure:    true,
	"POST " + guestv1.CodeServiceListContextsProcedure:     false,

	"POST " + guestv1.ProcessServiceAcknowledgeProcedure:    false,
	"POST " + guestv1.ProcessServiceGetEnvironmentProcedure: false,

	"POST " + guestv1.FileServiceCreateWatcherProcedure: false,
	"POST " + guestv1.FileServiceReadWatcherProcedure:   false,
	"POST " + guestv1.FileServiceDeleteWatcherProcedure: false,

	"POST " + guestv1.FileServiceMakeDirProcedure: true,
	"POST " + guestv1.FileServiceMoveProcedure:    true,
	"POST " + guestv1.FileServiceRemoveProcedure:  true,
	"POST " + guestv1.FileServiceStatProcedure:    false,
	"POST " + guestv1.FileServiceListDirProcedure: false,
	"POST " + guestv1.FileServiceWatchProcedure:   false,
}

// findAt returns the sandbox unless the caller's view of it is out of date.
func (m *Manager) findAt(id string, epoch uint64) (*sandbox, error) {
	s, err := m.find(id)
	if err == nil && epoch < s.current().Epoch {
		return nil, problem.New(problem.StaleEpoch, "sandbox %s has moved on from epoch %d", id, epoch)
	}
	return s, err
}

// Relay passes a gateway's request to a sandbox's guest, as package guestlink describes.
func (m *Manager) Relay(w http.ResponseWriter, r *http.Request, id string, epoch uint64) {
	writes, known := relayed[r.Method+" "+r.URL.Path]
	if !known {
		problem.Write(w, r, problem.New(problem.NotFound, "%s %s is not relayed to guests", r.Method, r.URL.Path))
		return
	}
	s, err := m.findAt(id, epoch)
	if err != nil {
		problem.Write(w, r, err)
		return
	}
	if r.URL.Path == guestlink.TunnelPath {
		if err := s.relayTunnel(w, r); err != nil {
			problem.Write(w, r, err)
		}
		return
	}
	arrived := time.Now()
	ctx, admitted, err := s.gate.enter(r.Context(), writes)
	if err != nil {
		problem.Write(w, r, err)
		return
	}
	defer s.gate.leave(admitted)
	if r.Header.Get(guestlink.RepeatHeader) != "" && time.Since(arrived) > repeatShelfLife {
		problem.Write(w, r, problem.New(problem.Unavailable, "sandbox %s kept a repeated request waiting; send it again", id))
		return
	}
	if r.Method == http.MethodPut {
		if s.fileUploads.Acquire(ctx, 1) != nil {
			problem.Write(w, r, interruption(ctx))
			return
		}
		defer s.fileUploads.Release(1)
	}
	// Otherwise the first byte of the answer closes the request's body under the transport that is still reading it.
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy := httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme, request.Out.URL.Host, request.Out.Host = "http", "guest", ""
			for _, private := range []string{guestlink.ActorHeader, guestlink.EpochHeader, "Upgrade"} {
				request.Out.Header.Del(private)
			}
		},
		Transport:  admitted.guest,
		BufferPool: &buffers,
		ErrorLog:   log.New(io.Discard, "", 0), // A guest could fill the log with broken answers.
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			w.Header().Set("Connection", "close") // The rest of an upload will not be read.
			problem.Write(w, r, interruption(ctx))
		},
	}
	if writes {
		proxy.ModifyResponse = func(*http.Response) error { return s.gate.confirm(ctx) }
	}
	relayedRequest := r.WithContext(ctx)
	if r.ContentLength != 0 {
		body := watchUpload(r.Body, func() { admitted.cancel(errUploadStalled) })
		defer body.stalled.Stop()
		relayedRequest.Body = body
	}
	proxy.ServeHTTP(w, relayedRequest)
}

var errUploadStalled = problem.New(problem.Interrupted, "the sandbox took no more of the request for %.0f minutes", syncTimeout.Minutes())

// watchedUpload times how long a guest takes over each piece of a request. While it takes none, nothing reads from the
// gateway, whose leaving would go unnoticed.
type watchedUpload struct {
	io.ReadCloser
	stalled *time.Timer
}

func watchUpload(body io.ReadCloser, cut func()) watchedUpload {
	stalled := time.AfterFunc(syncTimeout, cut)
	stalled.Stop()
	return watchedUpload{body, stalled}
}

func (u watchedUpload) Read(buffer []byte) (int, error) {
	u.stalled.Stop()
	n, err := u.ReadCloser.Read(buffer)
	if err == nil {
		u.stalled.Reset(syncTimeout)
	}
	return n, err
}

type bufferPool struct{ pool sync.Pool }

const bufferBytes = 128 << 10

var buffers bufferPool

func (p *bufferPool) Get() []byte {
	if buffer, ok := p.pool.Get().(*[bufferBytes]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferBytes)
}

func (p *bufferPool) Put(buffer []byte) { p.pool.Put((*[bufferBytes]byte)(buffer)) }
