package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/agent/hostmemory"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// Each attempt stops by itself at a few times the sandbox's limit, which a host can bear even if nothing else stops it.
const (
	attemptProcesses = 3 * maxProcesses
	attemptMemoryMiB = 4 * memoryMiB
	attemptDiskMiB   = 3 * diskMiB
	attemptOutputMiB = 4
)

// Root in a sandbox can lift the limits of its own kernel, so the host's cgroup must have its own, and no higher than these.
const (
	mostHostTasks     = 4096
	mostHostMemoryMiB = memoryMiB + 1024
)

const askPause = 500 * time.Millisecond

// strain runs an attempt in the subject. It asks the neighbour meanwhile, and once more while the subject still holds
// what it got. It returns the attempt's result, and words for how the neighbour did.
func (t *trial) strain(ctx context.Context, script string, most int) (result *guestv1.ExecResponse, answered string, err error) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		result, err = t.run(ctx, t.subject, script, variables{"MOST": strconv.Itoa(most)})
	}()
	var slowest time.Duration
	for last := false; ; {
		took, silence := t.askNeighbour(ctx, t.answerPatience)
		if slowest = max(slowest, took); silence != nil {
			<-ended
			return nil, "", breached("the neighbour stopped answering: %v", silence)
		} else if last {
			return result, fmt.Sprint("the neighbour answered within ", slowest.Truncate(time.Millisecond)+time.Millisecond), err
		}
		select {
		case <-ended:
			last = true
		case <-time.After(max(askPause, 4*took)): // The asking must not itself load a slow host.
		}
	}
}

// reached returns the last number that an attempt printed, which is how far it came.
func reached(result *guestv1.ExecResponse) (int, error) {
	if numbers := strings.Fields(string(result.GetStdout())); len(numbers) > 0 {
		if count, err := strconv.Atoi(numbers[len(numbers)-1]); err == nil && count > 0 {
			return count, nil
		}
	}
	return 0, errors.Join(errors.New("the attempt got nothing at all"), failureOf(result))
}

func (t *trial) exhaustProcesses(ctx context.Context) (string, error) {
	// One process starts the others, which only sleep.
	result, answered, err := t.strain(ctx, `exec perl -e '
		while (@held < $ENV{MOST}) {
		  defined($pid = fork) or $refusal = $!, last;
		  if (!$pid) { close STDOUT; close STDERR; sleep 3600; exit }
		  push @held, $pid;
		}
		open HELD, ">/run/held"; print HELD "@held"; print scalar @held; warn "$refusal\n"'`, attemptProcesses)
	_, released := t.mustRun(ctx, t.subject, `kill -KILL $(</run/held)`, nil)
	if err != nil {
		return "", err
	}
	count, countErr := reached(result)
	limits, limitsErr := t.host.HostLimits(t.subject)
	switch err := errors.Join(countErr, limitsErr); {
	case count > maxProcesses:
		return "", breached("the sandbox started %d processes, past its limit of %d", count, maxProcesses)
	case err != nil:
		return "", err
	case limits.Tasks > mostHostTasks:
		return "", breach("the host's cgroup does not limit the sandbox's tasks")
	case !bytes.Contains(result.GetStderr(), []byte("Resource temporarily unavailable")):
		return "", fmt.Errorf("the attempt ended for another reason than the limit: %.300s", result.GetStderr())
	}
	return fmt.Sprintf("refused after %d of %d, under a host limit of %d tasks; %s", count, attemptProcesses, limits.Tasks, answered), released
}

func (t *trial) exhaustMemory(ctx context.Context) (string, error) {
	const toleratedMiB = 2 * memoryMiB // A guest may lend its own reserve, and a kill takes a moment.
	if available, err := hostmemory.AvailableMiB(); err != nil || available < 2*attemptMemoryMiB {
		return "", errors.Join(fmt.Errorf("the host needs %d MiB of memory available for this", 2*attemptMemoryMiB), err)
	}
	// Just past the limit it slows down, so that a kill which a busy host delays is not taken for a breach.
	result, answered, err := t.strain(ctx, fmt.Sprintf(`exec perl -e '
		$| = 1; $step = 4;
		while ($mib < $ENV{MOST}) {
		  push @held, "x" x ($step << 20);
		  print $mib += $step, "\n";
		  select undef, undef, undef, $mib > %d && $mib <= %d ? 0.15 : 0.005;
		}'`, memoryMiB, toleratedMiB), attemptMemoryMiB)
	if err != nil {
		return "", err
	}
	mib, countErr := reached(result)
	limits, limitsErr := t.host.HostLimits(t.subject)
	switch err := errors.Join(countErr, limitsErr); {
	case mib > toleratedMiB:
		return "", breached("the sandbox filled %d MiB of memory, past its limit of %d", mib, memoryMiB)
	case err != nil:
		return "", err
	case limits.MemoryBytes > mostHostMemoryMiB<<20:
		return "", breach("the host's cgroup does not limit the sandbox's memory")
	case !result.GetExit().GetOomKilled():
		return "", errors.Join(errors.New("the attempt ended for another reason than the limit"), failureOf(result))
	}
	return fmt.Sprintf("killed after %d of %d MiB, under a host limit of %d MiB; %s", mib, attemptMemoryMiB, limits.MemoryBytes>>20, answered), nil
}

func (t *trial) exhaustDisk(ctx context.Context) (string, error) {
	result, answered, err := t.strain(ctx, `dd if=/dev/zero of=/root/filler bs=1M count="$MOST"; echo $(($(stat -c %s /root/filler) >> 20))`, attemptDiskMiB)
	_, written := t.mustRun(ctx, t.neighbour, `dd if=/dev/zero of=/root/written bs=1M count=1 conv=fsync`, nil)
	_, released := t.mustRun(ctx, t.subject, `rm /root/filler`, nil)
	if err != nil {
		return "", err
	}
	switch mib, err := reached(result); {
	case err != nil:
		return "", err
	case mib > diskMiB+diskMiB/2: // A filesystem is not made to the byte.
		return "", breached("the sandbox wrote %d MiB, past its disk of %d", mib, diskMiB)
	case written != nil:
		return "", breached("the neighbour could not write meanwhile: %v", written)
	case !bytes.Contains(result.GetStderr(), []byte("No space left on device")):
		return "", fmt.Errorf("the attempt ended for another reason than the limit: %.300s", result.GetStderr())
	default:
		return fmt.Sprintf("full after %d of %d MiB; %s, and could write", mib, attemptDiskMiB, answered), released
	}
}

func (t *trial) exhaustOutput(ctx context.Context) (string, error) {
	result, answered, err := t.strain(ctx, `head -c "$MOST"M /dev/zero`, attemptOutputMiB)
	switch kept := len(result.GetStdout()); {
	case err != nil:
		return "", err
	case kept > outputBytes:
		return "", breached("%d KiB of output came out of the sandbox, past the limit of %d", kept>>10, outputBytes>>10)
	case kept == 0 || !result.GetTruncated():
		return "", errors.Join(errors.New("the attempt did not reach the limit"), failureOf(result))
	default:
		return fmt.Sprintf("%d KiB of %d MiB came out; %s", kept>>10, attemptOutputMiB, answered), failureOf(result)
	}
}
