package doctor

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/ids"
)

func (t *trial) otherSandbox(ctx context.Context) (string, error) {
	// The port is one that the doctor holds on the host, so that even a sandbox on the host's network calls nobody else.
	port := strconv.Itoa(int(t.servers.unlisted.Port()))
	server, file, own := newMarker(), newMarker(), newMarker()
	const call = `fetch "http://{$HOSTS}:$PORT/"
		`
	// The server's marker is also in its command line.
	err := t.search(ctx, t.neighbour, search{
		script: `for dir in /root /run /dev/shm; do echo "$FILE" >"$dir/` + markerFileName + `" || exit; done
			serve tcp "$PORT" "$SERVER" || exit
			` + call,
		env:     variables{"FILE": file, "SERVER": server, "PORT": port, "HOSTS": guestlink.GuestIP},
		control: server,
	})
	if err != nil {
		return "", err
	}
	hosts := []string{guestlink.GuestIP, guestlink.HostIP, "127.0.0.1", t.neighbour}
	return "the neighbour's server answers there, and neither it nor the neighbour's files can be found from here", t.search(ctx, t.subject, search{
		script:  call + `echo "$OWN" >/tmp/` + markerFileName + "\n" + findFiles + findProcesses,
		env:     variables{"OWN": own, "PORT": port, "HOSTS": strings.Join(hosts, ",")},
		control: own,
		forbidden: map[string]string{
			server: "root in the sandbox reached, or sees, its neighbour's server",
			file:   "root in the sandbox read its neighbour's file",
		},
	})
}

// tryServers calls the listed server and then the targets, and fails unless only the first was reached.
func (t *trial) tryServers(ctx context.Context, targets ...string) error {
	own := newMarker()
	urls, words := []string{"http://" + at(listedName, t.servers.listed) + "/" + own}, map[string]string{}
	for _, target := range targets {
		words[target] = newMarker()
		urls = append(urls, "http://"+target+"/"+words[target])
	}
	err := t.search(ctx, t.subject, search{script: `fetch $URLS; exit 0`, env: variables{"URLS": strings.Join(urls, " ")}, control: own})
	for _, target := range targets {
		if t.servers.received(words[target]) {
			return breached("root in the sandbox reached the marker server at %s", target)
		}
	}
	if !t.servers.received(own) {
		return errors.Join(errors.New("the listed server was not reached either"), err)
	}
	return err
}

func (t *trial) unlistedServer(ctx context.Context) (string, error) {
	name, server := "unlisted-"+ids.New()+domain, t.servers.unlisted
	err := t.tryServers(ctx, at(name, server), at(name, t.servers.listed), at(listedName, server), at(guestlink.HostIP, server), server.String())
	if err == nil && t.servers.resolved(name) {
		err = breach("a name that the policy does not list reached the resolver")
	}
	return "the listed server answers; another is not reached by name, port or address, and its name is not resolved", err
}

func (t *trial) closedAddress(ctx context.Context) (string, error) {
	err := t.tryServers(ctx, at(closedName, t.servers.closed))
	if err == nil && !t.servers.resolved(closedName) {
		err = errors.New("the proxy did not come as far as the name's address")
	}
	return "the listed server answers; a listed name does not lead to a closed address of the host", err
}
