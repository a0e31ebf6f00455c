// Package volumelink fixes how gateways and guests reach a volume on its host, and where a sandbox may mount one.
package volumelink

import (
	"path"
	"strings"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// FilePath is an agent's route for a file in a volume. It takes the query parameters "volume", "epoch" and "path", and
// reports errors with problem.Write. GET honours one Range. PUT replaces the file atomically, makes missing parents and
// answers with a VolumeEntry in protobuf. It also takes "uid", "gid", "mode" in octal, and "exclusive=true" to refuse
// a file that exists.
const FilePath = "/volume/file"

const (
	// MaxMounts bounds the volumes of one sandbox.
	MaxMounts = 16

	maxMountPathBytes = 1024
)

// reserved are the folders that a guest daemon needs as they are.
var reserved = []string{"/proc", "/sys", "/dev", "/etc", "/run", "/.glovebox"}

// CheckMountPaths returns why one sandbox cannot have volumes at these paths, if it cannot.
func CheckMountPaths(paths []string) error {
	if len(paths) > MaxMounts {
		return problem.New(problem.InvalidRequest, "a sandbox can mount at most %d volumes", MaxMounts)
	}
	for i, each := range paths {
		if !path.IsAbs(each) || path.Clean(each) != each || each == "/" || len(each) > maxMountPathBytes || strings.ContainsRune(each, 0) {
			return problem.New(problem.InvalidRequest, "a volume cannot be mounted at %.100q: give the plain, absolute path of a folder, such as /mnt/data", each)
		}
		for _, folder := range reserved {
			if within(each, folder) {
				return problem.New(problem.InvalidRequest, "a volume cannot be mounted at %q, since the sandbox needs %s as it is", each, folder)
			}
		}
		for _, other := range paths[:i] {
			if within(each, other) || within(other, each) {
				return problem.New(problem.InvalidRequest, "volumes cannot be mounted at both %q and %q, since one would hide the other", other, each)
			}
		}
	}
	return nil
}

func within(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }
