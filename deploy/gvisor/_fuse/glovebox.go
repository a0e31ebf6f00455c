// scripts/build-gvisor.sh adds this file to gVisor's FUSE client, in place of the methods with the same names.

package fuse

import (
	"io"
	"time"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/context"
	"gvisor.dev/gvisor/pkg/errors/linuxerr"
	"gvisor.dev/gvisor/pkg/hostarch"
	"gvisor.dev/gvisor/pkg/sentry/fsimpl/tmpfs"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/kernel/auth"
	"gvisor.dev/gvisor/pkg/sentry/memmap"
	"gvisor.dev/gvisor/pkg/sentry/usage"
	"gvisor.dev/gvisor/pkg/sentry/vfs"
	"gvisor.dev/gvisor/pkg/usermem"
)

// ConfigureMMap maps a copy in memory of the range, so that no page fault waits for the server.
// It refuses a shared mapping of a file that is open for writing, whose owner would expect the two to stay alike.
func (fd *regularFileFD) ConfigureMMap(ctx context.Context, opts *memmap.MMapOpts) error {
	if !opts.Private && fd.vfsfd.IsWritable() {
		return linuxerr.ENODEV
	}
	stat, err := fd.Stat(ctx, vfs.StatOptions{Mask: linux.STATX_SIZE})
	if err != nil {
		return err
	}
	length, ok := hostarch.PageRoundUp(opts.Length)
	if !ok {
		return linuxerr.ENOMEM
	}
	length = min(length, stat.Size-min(stat.Size, opts.Offset))
	k := kernel.KernelFromContext(ctx)
	used, err := k.MemoryFile().TotalUsage()
	if err != nil {
		return err
	}
	if total := usage.TotalMemory(k.MemoryFile().TotalSize(), used); length > total-min(total, used) {
		return linuxerr.ENOMEM
	}
	creds := auth.CredentialsFromContext(ctx)
	copied, err := tmpfs.NewMemfd(ctx, creds, k.ShmMount(), false, fd.vfsfd.MappedName(ctx))
	if err != nil {
		return err
	}
	defer copied.DecRef(ctx)
	buffer := make([]byte, min(length, 1<<20))
	for done := uint64(0); done < length; {
		offset := int64(opts.Offset + done)
		read, err := fd.PRead(ctx, usermem.BytesIOSequence(buffer[:min(uint64(len(buffer)), length-done)]), offset, vfs.ReadOptions{})
		if err != nil && err != io.EOF {
			return err
		}
		if read == 0 {
			break
		}
		if _, err := copied.PWrite(ctx, usermem.BytesIOSequence(buffer[:read]), offset, vfs.WriteOptions{}); err != nil {
			return err
		}
		done += uint64(read)
	}
	return copied.ConfigureMMap(ctx, opts)
}

// Sync waits for the server, and reports its failure. A server that does not know the call has nothing to write.
func (fd *fileDescription) Sync(ctx context.Context, _ vfs.SyncOptions) error {
	err := fd.inode().callNoReply(ctx, linux.FUSE_FSYNC, &linux.FUSEFsyncIn{Fh: fd.Fh})
	if linuxerr.Equals(linuxerr.ENOSYS, err) {
		return nil
	}
	return err
}

// CheckPermissions lets a folder's mode and owner of the last second allow a search, which halves the requests for a
// path. Only a change from outside the sandbox can have outdated them.
func (i *inode) CheckPermissions(ctx context.Context, creds *auth.Credentials, access vfs.AccessTypes) error {
	if access == vfs.MayExec && i.fs.opts.defaultPermissions && i.allowCredentials(creds) && i.wasSearchable(creds) {
		return nil
	}
	return i.replacedCheckPermissions(ctx, creds, access)
}

func (i *inode) wasSearchable(creds *auth.Credentials) bool {
	i.attrMu.Lock()
	defer i.attrMu.Unlock()
	owner, group := auth.KUID(i.uid.Load()), auth.KGID(i.gid.Load())
	return i.filemode().IsDir() && i.fs.clock.Now().Before(i.attrTime.Add(time.Second)) &&
		vfs.GenericCheckPermissions(creds, vfs.MayExec, i.filemode(), nil, owner, group) == nil
}
