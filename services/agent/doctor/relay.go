package doctor

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path/filepath"
	"strconv"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/agent"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// epoch is that of every sandbox here, since none changes state.
const epoch = 1

// sandboxes is what the checks ask of an agent.
type sandboxes interface {
	start(ctx context.Context, id string, spec *agentv1.Spec) error
	exec(ctx context.Context, id string, request *guestv1.ExecRequest) (*guestv1.ExecResponse, error)
}

// relay calls the scratch host as a scheduler and a gateway would, through a socket that only root can reach.
type relay struct {
	host      *scratchHost
	server    *http.Server
	processes guestv1.ProcessServiceClient
}

func openRelay(host *scratchHost) (*relay, error) {
	socket := filepath.Join(host.dir, "relay")
	listener, err := listenUnix(socket)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: unixTransport(socket)}
	r := &relay{host, &http.Server{Handler: agent.GatewayRoutes(host.Manager)}, guestv1.NewProcessServiceClient(client, "http://agent", rpc.Options())}
	go r.server.Serve(listener) //nolint:errcheck // It ends when it is closed.
	return r, nil
}

func (r *relay) start(ctx context.Context, id string, spec *agentv1.Spec) error {
	// A start outlasts its caller, and only a delete interrupts it.
	defer context.AfterFunc(ctx, func() {
		_, _ = r.host.Delete(ctx, &agentv1.DeleteRequest{SandboxId: id}) // Closing the host tries again.
	})()
	status, err := r.host.Start(ctx, &agentv1.StartRequest{SandboxId: id, Epoch: epoch, Spec: spec})
	if err == nil && status.GetState() != agentv1.State_STATE_RUNNING {
		return errors.New(status.GetProblem().GetDetail())
	}
	return err
}

func (r *relay) exec(ctx context.Context, id string, request *guestv1.ExecRequest) (*guestv1.ExecResponse, error) {
	ctx, call := connect.NewClientContext(ctx)
	call.RequestHeader().Set(guestlink.SandboxHeader, id)
	call.RequestHeader().Set(guestlink.EpochHeader, strconv.Itoa(epoch))
	return r.processes.Exec(ctx, request)
}

func listenUnix(path string) (net.Listener, error) {
	const maxPathBytes = 107
	if len(path) > maxPathBytes {
		return nil, errors.New("the path of --scratch-dir is too long to hold a socket; choose a shorter one")
	}
	return net.Listen("unix", path)
}

func unixTransport(socket string) *http.Transport {
	return &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
}
