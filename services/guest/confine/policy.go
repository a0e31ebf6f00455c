// Package confine enforces a sandbox's filesystem policy: a read-only root, and no way to become root.
//
// The daemon keeps its own powers and takes them from what it starts. It holds no writable handle on a read-only root,
// since a file request could be led to one through /proc/self.
package confine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// Policy is what is in force. The zero value restricts nothing.
type Policy struct {
	ReadOnlyRoot bool
	NoRoot       bool
	// writable are sorted true paths, none of them within another.
	writable []string
	// named are the folders as they were last asked for.
	named []string
}

// Restricted reports whether the policy restricts anything.
func (p Policy) Restricted() bool { return p.ReadOnlyRoot || p.NoRoot }

// Tighten returns what both the policy and a request allow, and whether that is less than the policy does.
func (p Policy) Tighten(request *guestv1.FilesystemPolicy) (next Policy, tighter bool, err error) {
	next = p
	next.NoRoot = p.NoRoot || request.GetNoRoot()
	if request.GetReadOnlyRoot() && (!p.ReadOnlyRoot || !slices.Equal(p.named, request.GetWritable())) {
		next.ReadOnlyRoot, next.named = true, request.GetWritable()
		if next.writable, err = resolveFolders("", next.named); err != nil {
			return p, false, err
		}
		if p.ReadOnlyRoot {
			next.writable = common(p.writable, next.writable)
		}
	}
	return next, next.NoRoot != p.NoRoot || next.ReadOnlyRoot != p.ReadOnlyRoot || !slices.Equal(next.writable, p.writable), nil
}

// Owner is who gets the writable folders that have to be made.
type Owner struct{ UID, GID uint32 }

// Enforce puts the policy in force, in place of a looser one. No process but the daemon may be alive. ownsKernel says
// that the kernel starts its helper programs from the sandbox's own root.
func (p Policy) Enforce(previous Policy, owner Owner, ownsKernel bool) error {
	if p.NoRoot && !previous.NoRoot {
		// In a user namespace anyone is root, if only over what they make there.
		if err := previous.setKernel("user/max_user_namespaces", "0"); err != nil {
			return err
		}
	}
	if ownsKernel && !previous.Restricted() {
		// The kernel would run these with every power, and they read their orders from folders such as /run.
		err := errors.Join(previous.setKernel("kernel/modprobe", "\n"), previous.setKernel("kernel/core_pattern", "core"),
			previous.setKernel("kernel/usermodehelper/bset", "0 0"), previous.setKernel("kernel/usermodehelper/inheritable", "0 0"))
		if err != nil {
			return err
		}
	}
	if !p.ReadOnlyRoot {
		return nil
	}
	if err := previous.Writing("/", func() error { return p.makeFolders(owner) }); err != nil {
		return fmt.Errorf("make the writable folders: %w", err)
	}
	return lockMounts(p.writable)
}

func within(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

func withinAny(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(name, folder) })
}

// common returns the folders that both lists cover.
func common(a, b []string) []string {
	return outermost(slices.DeleteFunc(slices.Concat(a, b), func(folder string) bool {
		return !withinAny(folder, a) || !withinAny(folder, b)
	}))
}

func outermost(folders []string) (kept []string) {
	for _, folder := range slices.Sorted(slices.Values(folders)) {
		if !withinAny(folder, kept) {
			kept = append(kept, folder)
		}
	}
	return kept
}
