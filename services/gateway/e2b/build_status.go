package e2b

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/templates"
)

const cachedLogPlaces = 1024

var (
	failedLine = regexp.MustCompile(`^line (\d+) of the Dockerfile: `)

	errPageFull = errors.New("the page is full")
)

// logPlace is a count of a build's lines. E2B's clients page by that, and the log by bytes.
type logPlace struct {
	buildID string
	lines   int64
}

type logEntry struct {
	Timestamp time.Time `json:"timestamp"`
	Level     string    `json:"level"`
	Message   string    `json:"message"`
}

// findBuild returns the id of the native build, which is empty if it has not been started.
func (c *call) findBuild() (nativeID string, lineSteps []string, err error) {
	row, err := c.requestedBuild()
	if !problem.Is(err, problem.NotFound) {
		return *cmp.Or(row.BuildID, new("")), row.LineSteps, err
	}
	builds, failure := c.buildsOf(parseReference(c.r.PathValue("template")))
	if i := slices.IndexFunc(builds, func(b build) bool { return b.BuildID == c.r.PathValue("build") && b.row.BuildID != "" }); i >= 0 {
		return builds[i].row.BuildID, nil, nil
	}
	return "", nil, cmp.Or(failure, err)
}

func (c *call) getBuildStatus() (any, error) {
	offset, offsetErr := c.number("logsOffset", 0, math.MaxInt32, 0)
	page, pageErr := c.page()
	id, lineSteps, err := c.findBuild()
	shown := object{
		"templateID": c.r.PathValue("template"), "buildID": c.r.PathValue("build"), "status": waiting, "logs": []string{}, "logEntries": []logEntry{},
	}
	if err := cmp.Or(offsetErr, pageErr, err); err != nil || id == "" {
		return shown, err
	}
	// The state is read first, so that a build which has ended has all of its log.
	native, err := c.Ops.GetBuild(c.ctx(), c.Who, id)
	if err != nil {
		return nil, err
	}
	if shown["status"] = statuses[native.State]; shown["status"] == failed {
		shown["reason"] = reasonOf(native, lineSteps)
	}
	shown["logEntries"], err = c.readLog(native, offset, page.Limit)
	return shown, err
}

// reasonOf names the failed step as the client counts them, since it never saw the Dockerfile.
func reasonOf(native templates.Build, lineSteps []string) object {
	message, step := cmp.Or(native.ErrorDetail, "the build was "+native.State), lastStep
	if found := failedLine.FindStringSubmatch(message); found != nil {
		if line, _ := strconv.Atoi(found[1]); line >= 1 && line <= len(lineSteps) {
			message, step = strings.TrimPrefix(message, found[0]), lineSteps[line-1]
		}
	}
	return object{"message": message, "step": step}
}

// readLog returns whole lines. The log keeps no times, so each has that of its reading, or of the build's end.
func (c *call) readLog(native templates.Build, offset int64, limit int) ([]logEntry, error) {
	at, known := c.logPlaces.Get(logPlace{native.ID, offset})
	skip, entries, moment := offset, []logEntry{}, cmp.Or(native.EndedAt, new(time.Now())).UTC()
	if known {
		skip = 0
	}
	var line []byte
	take := func(end int64) {
		if skip--; skip < 0 {
			entries, at = append(entries, logEntry{moment, "info", strings.TrimRight(string(line), "\r\n")}), end
		}
		line = line[:0]
	}
	var position int64
	_, err := c.Ops.ReadBuildLog(c.ctx(), c.Who, native.ID, at, false, func(chunk templates.LogChunk) error {
		position = chunk.Until - int64(len(chunk.Data))
		for part := range bytes.Lines(chunk.Data) {
			if line, position = append(line, part...), position+int64(len(part)); part[len(part)-1] == '\n' {
				take(position)
			}
			if len(entries) == limit {
				return errPageFull
			}
		}
		return nil
	})
	if errors.Is(err, errPageFull) {
		err = nil
	} else if len(line) > 0 && native.EndedAt != nil {
		take(position)
	}
	if len(entries) > 0 {
		c.logPlaces.Add(logPlace{native.ID, offset + int64(len(entries))}, at)
	}
	return entries, err
}
