// Package account resolves the sandbox's users from its own /etc, and acts with their permissions.
package account

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	preferredName = "user"
	maxTableBytes = 4 << 20
)

// Account is who a command or a file request acts as.
type Account struct {
	// Name is the uid in digits if /etc/passwd has no entry.
	Name   string
	UID    uint32
	GID    uint32
	Groups []uint32
	Home   string
	Shell  string
	// Elevated lets Do pass over permissions as root does. What it makes is still the account's.
	Elevated bool
}

// Database is the text of /etc/passwd and /etc/group. Either may be empty.
type Database struct {
	Passwd string
	Group  string
}

// Load reads the database afresh, since a command may have added a user.
func Load() Database {
	return Database{Passwd: readTable("/etc/passwd"), Group: readTable("/etc/group")}
}

// readTable treats a file that is missing or unreadable as empty, and never waits on a FIFO.
func readTable(path string) string {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var table []byte
	var block [4096]byte
	for len(table) < maxTableBytes {
		n, _ := unix.Read(fd, block[:])
		if n <= 0 {
			break
		}
		table = append(table, block[:n]...)
	}
	return string(table)
}

// Lookup resolves a name or a uid, with an optional ":group" or ":gid". Empty means "user" if there is one, else root.
func (d Database) Lookup(spec string) (Account, error) {
	user, group, hasGroup := strings.Cut(spec, ":")
	if spec == "" {
		user = "root"
		if _, found := d.user(preferredName); found {
			user = preferredName
		}
	}
	account, found := d.user(user)
	if !found {
		return Account{}, problem.New(problem.InvalidRequest,
			"%s %.100q; give a name from its /etc/passwd, a uid, or uid:gid", guestlink.NoSuchUser, user)
	}
	if hasGroup {
		if account.GID, found = d.groupID(group); !found {
			return Account{}, problem.New(problem.InvalidRequest,
				"the sandbox has no group %.100q; give a name from its /etc/group, or a gid", group)
		}
	}
	account.Groups = []uint32{account.GID}
	for gid, fields := range entries(d.Group, 4) {
		if slices.Contains(strings.Split(fields[3], ","), account.Name) && !slices.Contains(account.Groups, gid) {
			account.Groups = append(account.Groups, gid)
		}
	}
	return account, nil
}

// UserName returns the name of a uid, or its digits.
func (d Database) UserName(uid uint32) string { return nameOf(d.Passwd, uid) }

// GroupName returns the name of a gid, or its digits.
func (d Database) GroupName(gid uint32) string { return nameOf(d.Group, gid) }

func (d Database) user(name string) (Account, bool) {
	wanted, numeric := parseID(name)
	for uid, fields := range entries(d.Passwd, 7) {
		gid, valid := parseID(fields[3])
		if valid && (fields[0] == name || numeric && uid == wanted) {
			home := fields[5]
			if !strings.HasPrefix(home, "/") {
				home = "/"
			}
			return Account{Name: printable(fields[0]), UID: uid, GID: gid, Home: home, Shell: fields[6]}, true
		}
	}
	if name == "root" || numeric && wanted == 0 {
		return Account{Name: "root", Home: "/root"}, true
	}
	return Account{Name: name, UID: wanted, GID: wanted, Home: "/"}, numeric
}

func (d Database) groupID(name string) (uint32, bool) {
	for gid, fields := range entries(d.Group, 3) {
		if fields[0] == name {
			return gid, true
		}
	}
	if name == "root" {
		return 0, true
	}
	return parseID(name)
}

func nameOf(table string, wanted uint32) string {
	for id, fields := range entries(table, 3) {
		if id == wanted {
			return printable(fields[0])
		}
	}
	return strconv.FormatUint(uint64(wanted), 10)
}

// entries yields the id and fields of each well-formed line. Both tables have the id third.
func entries(table string, minFields int) iter.Seq2[uint32, []string] {
	return func(yield func(uint32, []string) bool) {
		for line := range strings.Lines(table) {
			fields := strings.Split(strings.TrimSpace(line), ":")
			if len(fields) < minFields || fields[0] == "" || fields[0][0] == '#' {
				continue
			}
			if id, valid := parseID(fields[2]); valid && !yield(id, fields) {
				return
			}
		}
	}
}

// parseID refuses the highest id, which tells the kernel to leave an id as it is: root.
func parseID(text string) (uint32, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return uint32(id), err == nil && id != math.MaxUint32
}

// printable makes a name fit for a protocol string.
func printable(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }
