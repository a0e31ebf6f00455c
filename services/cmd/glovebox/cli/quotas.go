package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

func quotaCommand() *cobra.Command {
	return command("quota", "Show the tenant's limits, and their use", func(s *session, _ []string) error {
		return s.printQuota(s.api.GetQuota(s.ctx))
	})
}

func (s *session) printQuota(status *glovebox.QuotaStatus, err error) error {
	if err != nil || s.json {
		return printDocument(status, err)
	}
	var figures struct{ Quota, Used map[string]*int64 }
	if err := overlay(&figures, status); err != nil {
		return err
	}
	names := maps.Clone(figures.Used)
	maps.Copy(names, figures.Quota)
	var rows [][]any
	for _, name := range slices.Sorted(maps.Keys(names)) {
		rows = append(rows, []any{name, figures.Used[name], figures.Quota[name]})
	}
	return display.Table(os.Stdout, []string{"QUOTA", "USED", "LIMIT"}, rows)
}

// setLimits changes the limits that are named, as sandboxes=10 or sandboxes=none, and keeps the rest.
func setLimits(quota *glovebox.Quota, limits map[string]string) error {
	for name, text := range limits {
		var limit *int64
		if text != "none" {
			number, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return fmt.Errorf("the limit %s is %q; give a whole number, or none", name, text)
			}
			limit = &number
		}
		change, err := json.Marshal(map[string]*int64{name: limit})
		if err != nil {
			return err
		}
		decoder := json.NewDecoder(bytes.NewReader(change))
		decoder.DisallowUnknownFields()
		if decoder.Decode(quota) != nil {
			return fmt.Errorf("there is no limit %q; they are %s", name, limitNames)
		}
	}
	return nil
}

const limitNames = "sandboxes, vcpus, memory_mib, storage_mib, builds, lifetime_seconds and requests_per_second"
