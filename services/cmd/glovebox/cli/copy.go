package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

// inSandbox matches SANDBOX:PATH. A single letter is a drive of Windows.
var inSandbox = regexp.MustCompile(`(?s)^([a-z0-9]{2,40}):(.*)$`)

// remoteFiles are those of a sandbox or a volume.
type remoteFiles interface {
	Stat(ctx context.Context, path string) (*glovebox.FileInfo, error)
	List(ctx context.Context, dir string) iter.Seq2[glovebox.FileInfo, error]
	Open(ctx context.Context, path string) (io.ReadCloser, error)
	OpenArchive(ctx context.Context, dir string) (io.ReadCloser, error)
	Upload(ctx context.Context, path string, source io.Reader, mode fs.FileMode) error
	UploadArchive(ctx context.Context, dir string, archive io.Reader) error
}

type transfer struct {
	*session
	files        remoteFiles
	showProgress bool
	progress     *display.Progress
}

func copyCommand() *cobra.Command {
	var user string
	cp := transferCommand("SANDBOX", inSandbox, func(s *session, id string) (remoteFiles, error) { return s.client.Sandbox(id).Files.As(user), nil })
	cp.Flags().VarP(word(&user), "user", "u", "the account in the sandbox, such as root")
	return cp
}

// transferCommand makes a cp whose remote side is of a kind, and matches place.
func transferCommand(kind string, place *regexp.Regexp, filesOf func(s *session, name string) (remoteFiles, error)) *cobra.Command {
	var t transfer
	cp := command("cp SOURCE DESTINATION", "Copy a file or folder to or from "+kind+":PATH", func(s *session, args []string) (err error) {
		t.session = s
		switch from, to := place.FindStringSubmatch(args[0]), place.FindStringSubmatch(args[1]); {
		case from == nil && to != nil:
			if t.files, err = filesOf(s, to[1]); err == nil {
				err = t.upload(args[0], cmp.Or(to[2], "."))
			}
		case from != nil && to == nil:
			if t.files, err = filesOf(s, from[1]); err == nil {
				err = t.download(cmp.Or(from[2], "."), args[1])
			}
		default:
			return errors.New("exactly one side must be " + kind + ":PATH; begin a local name that has a colon with ./")
		}
		var copied int64
		if t.progress != nil {
			copied = t.progress.Close()
		}
		if err != nil || args[1] == "-" {
			return err
		}
		return s.print(map[string]int64{"bytes": copied})
	})
	cp.Long = cp.Short + ".\n\nAs with cp -r, a destination that is a folder, or ends in /, gets the source under its own name.\n" +
		"FOLDER/. is a folder's contents, and - is standard input or output."
	cp.Flags().BoolVar(&t.showProgress, "progress", false, "show progress even without a terminal")
	cp.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completePlace(kind, place, command, args, typed)
	}
	return cp
}

// completePlace offers sandboxes or volumes once the start of one is typed, and local files otherwise.
func completePlace(kind string, place *regexp.Regexp, command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if !place.MatchString(typed+":") || strings.Contains(typed, ":") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ids, _ := complete(kind)(command, args, typed)
	if len(ids) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	for i := range ids {
		ids[i] += ":"
	}
	return ids, cobra.ShellCompDirectiveNoSpace
}

func (t *transfer) begin(total int64) *display.Progress {
	t.progress = t.session.progress(total, t.showProgress)
	return t.progress
}

// ownName is the name that a source gets in a folder. It is "." for one that stands for its contents.
func ownName(source string) string {
	if name := path.Base(source); name != ".." && name != "/" && source != "~" && source != "~/" {
		return name
	}
	return "."
}

// isDir follows links, which Stat does not.
func (t *transfer) isDir(remote string, info *glovebox.FileInfo) bool {
	if info.Type != glovebox.FileInfoTypeSymlink {
		return info.Type == glovebox.FileInfoTypeDirectory
	}
	_, err := glovebox.Collect(first(1, t.files.List(t.ctx, remote)))
	return err == nil
}

func (t *transfer) upload(local, remote string) error {
	if local == "-" {
		return t.files.Upload(t.ctx, remote, t.begin(0).Reader(os.Stdin), 0)
	}
	source, err := os.Open(local)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	// If the destination cannot be looked at, the upload itself says what is wrong.
	if there, err := t.files.Stat(t.ctx, remote); strings.HasSuffix(remote, "/") || err == nil && t.isDir(remote, there) {
		remote += "/" + ownName(filepath.ToSlash(local))
	}
	switch mode := info.Mode(); {
	case mode.IsDir():
		archive := glovebox.Archive(local, nil)
		defer archive.Close()
		return t.files.UploadArchive(t.ctx, remote, t.begin(0).Reader(archive))
	case !mode.IsRegular():
		return t.files.Upload(t.ctx, remote, t.begin(0).Reader(source), 0)
	default:
		if runtime.GOOS == "windows" {
			mode = 0 // Its modes say nothing.
		}
		// To its real end, which for a file of the kernel's is not its size.
		return t.files.Upload(t.ctx, remote, t.begin(info.Size()).File(source, math.MaxInt64), mode)
	}
}

// download names what it writes by the arguments alone, and never by what the sandbox says.
func (t *transfer) download(remote, local string) error {
	info, err := t.files.Stat(t.ctx, remote)
	if err != nil {
		return err
	}
	isDir, open, size := t.isDir(remote, info), t.files.Open, info.SizeBytes
	if isDir {
		open = t.files.OpenArchive
	}
	if info.Type != glovebox.FileInfoTypeFile {
		size = 0
	}
	if there, err := os.Stat(local); local != "-" && (os.IsPathSeparator(local[len(local)-1]) || err == nil && there.IsDir()) {
		name := ownName(remote)
		if !filepath.IsLocal(name) {
			return errors.New("this system allows no such name; give the copy another")
		}
		local = filepath.Join(local, name)
	}
	body, err := open(t.ctx, remote)
	if err != nil {
		return err
	}
	defer body.Close()
	source := t.begin(size).Reader(body)
	switch {
	case local == "-":
		_, err = io.Copy(os.Stdout, source)
		return err
	case isDir:
		return glovebox.Extract(source, local)
	}
	mode, err := strconv.ParseUint(info.Mode, 8, 32)
	if err != nil || info.Type != glovebox.FileInfoTypeFile {
		mode = 0o666
	}
	return saveFile(local, source, fs.FileMode(mode).Perm())
}

var descriptorName = regexp.MustCompile(`^/(dev/std(out|err)|(dev|proc/self)/fd/\d+)$`)

// saveFile leaves a file either whole or as it was.
func saveFile(name string, source io.Reader, mode fs.FileMode) error {
	if descriptorName.MatchString(name) {
		return writeTo(name, os.O_APPEND, 0, source) // It may lead to a file that the shell has open.
	}
	there, err := os.Stat(name)
	if err == nil && !there.Mode().IsRegular() {
		return writeTo(name, 0, 0, source) // A device or a pipe must stay one.
	}
	if err == nil {
		mode = there.Mode().Perm()
		if name, err = filepath.EvalSymlinks(name); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(name), ".glovebox-"+rand.Text())
	defer os.Remove(draft)
	if err := writeTo(draft, os.O_CREATE|os.O_EXCL, mode, source); err != nil {
		return err
	}
	return os.Rename(draft, name)
}

func writeTo(name string, flags int, mode fs.FileMode, source io.Reader) error {
	file, err := os.OpenFile(name, os.O_WRONLY|flags, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}
