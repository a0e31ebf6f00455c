package sandbox

import (
	"os"
	"path/filepath"

	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// salvage stands in for a record that cannot be read. A folder with one sealed image and no network is that of a paused
// sandbox, and a resume brings the rest. Any other sandbox has failed, and is removed like one.
func salvage(dir string) record {
	images := glob(os.DirFS(dir), imagePrefix+"*")
	if len(images) == 1 && len(glob(os.DirFS(dir), networkFile)) == 0 {
		if saved, err := image.Open(filepath.Join(dir, images[0])); err == nil && saved.Sealed() {
			found := record{Shape: saved.Shape, Generation: saved.Generation}
			found.pauseOn(saved)
			return found
		}
	}
	return record{State: failed, Problem: problem.New(problem.RuntimeFailed, "its record on its host's disk was damaged")}
}
