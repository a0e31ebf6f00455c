// Package version names this build of Glovebox.
package version

import "runtime/debug"

// Release is also the version of the API's description, the Python SDK and the Helm chart.
const Release = "0.1.0"

// String is Release, and after a "+" the commit if Go recorded one.
func String() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				return Release + "+" + setting.Value[:min(12, len(setting.Value))]
			}
		}
	}
	return Release
}
