// Package guest is the daemon inside every sandbox. It holds no credential: whoever reaches it from the far end of
// the sandbox's private link is the agent.
//
// The sandbox may be copied at any instant, and a copy's connections lead nowhere, so nothing here may depend on a
// caller for its end.
package guest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/guest/boot"
	"github.com/glovebox/glovebox/services/guest/cgroup"
	"github.com/glovebox/glovebox/services/guest/code"
	"github.com/glovebox/glovebox/services/guest/files"
	"github.com/glovebox/glovebox/services/guest/layer"
	"github.com/glovebox/glovebox/services/guest/ports"
	"github.com/glovebox/glovebox/services/guest/process"
	"github.com/glovebox/glovebox/services/guest/settings"
	"github.com/glovebox/glovebox/services/guest/volumes"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/linger"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/volumelink"
)

const maxMessageBytes = 32 << 20

// Run boots the sandbox in the way that mode names, and serves until something fails. The caller must be locked to
// the program's first thread.
func Run(mode string) error {
	machine, err := boot.Boot(mode)
	if err != nil {
		return err
	}
	groups, err := cgroup.NewTree(boot.CgroupMount)
	if err != nil {
		return fmt.Errorf("set up cgroups: %w", err)
	}
	current := new(settings.Store)
	processes := process.NewService(current, groups, !machine.EnforcesMemoryLimits())
	mounts := volumes.NewMounts(machine.IsLinux())

	options := connect.WithHandlerOptions(
		problem.Interceptor(),
		connect.WithCompression("gzip", nil, nil),
		connect.WithReadMaxBytes(maxMessageBytes),
	)
	mux := http.NewServeMux()
	mux.Handle(guestv1.NewControlServiceHandler(&control{machine: machine, settings: current, processes: processes, volumes: mounts}, options))
	mux.Handle(guestv1.NewProcessServiceHandler(processes, options))
	mux.Handle(guestv1.NewCodeServiceHandler(code.NewService(current, processes), options))
	fileService := files.NewService(current)
	mux.Handle(guestv1.NewFileServiceHandler(fileService, options))
	fileService.Route(mux)
	layer.NewService(current, groups, machine.TimesEveryChange()).Route(mux)
	mux.HandleFunc("GET "+guestlink.TunnelPath, ports.Serve)
	mux.HandleFunc("GET "+volumelink.AttachPath, mounts.Attach)

	config := net.ListenConfig{
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: time.Minute, Interval: 15 * time.Second, Count: 4},
	}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), "tcp4", ":"+guestlink.Port)
	if err != nil {
		return err
	}
	// Keep-alives end dead connections. Deadlines would end live ones, since the clock jumps at a restore.
	server := http.Server{Handler: linger.Handler(mux)}
	failed := make(chan error)
	go func() { failed <- server.Serve(peerListener{Listener: listener, peer: net.ParseIP(guestlink.HostIP)}) }()
	for {
		select {
		case work := <-processes.FirstThreadWork():
			work()
		case err := <-failed:
			return err
		}
	}
}

// peerListener turns away every address but one. Without it, any process in the sandbox could act as root.
type peerListener struct {
	net.Listener
	peer net.IP
}

func (l peerListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if remote, ok := conn.RemoteAddr().(*net.TCPAddr); ok && remote.IP.Equal(l.peer) {
			return conn, nil
		}
		_ = conn.Close()
	}
}
