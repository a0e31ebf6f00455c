package conformance

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/launch"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

func TestATransactionIsKeptOrUndoneWhole(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		b.startMemo(t, "before", 0)
		change := func(word string) string { return "echo " + word + " >file; " + memoCommand(word) }
		transact := func(request *agentv1.TransactRequest) *agentv1.TransactResponse {
			response, err := b.transactions.Transact(t.Context(), request)
			require.NoError(t, err)
			return response
		}
		require.False(t, transact(&agentv1.TransactRequest{Exec: execRequest(change("kept"))}).GetRolledBack())

		failing := &agentv1.TransactRequest{Exec: execRequest(change("$RANDOM$RANDOM") + "; exit 3")}
		failing.Exec.Remember = true
		undone := transact(failing)
		require.True(t, undone.GetRolledBack())
		require.EqualValues(t, 3, undone.GetExec().GetExit().GetCode())
		require.NotEmpty(t, undone.GetExec().GetStdout())
		require.Equal(t, undone.GetExec().GetStdout(), transact(failing).GetExec().GetStdout(), "a repeated call ran again")
		require.Equal(t, "kept\nkept", b.run(t, "cat file; "+memoCommand("")))
	})
}

func TestATransactionThatLosesItsMachineOrAgentIsUndone(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		b.startMemo(t, "before", 0)
		for name, disaster := range map[string]func(){
			"agent":   func() { restartHost(t, func() {}) },
			"machine": func() { b.killMachine(t) },
			"reboot": func() {
				restartHost(t, func() {
					b.killUnwatched(t)
					b.editRecord(t, launch.BootID(), "an earlier boot")
				})
			},
			"shutdown": func() {
				host.EndTransactions()
				require.Eventually(t, func() bool {
					status, err := b.tryPause(t, false)
					return err == nil && status.GetState() == agentv1.State_STATE_PAUSED
				}, patience, 20*time.Millisecond)
				restartHost(t, func() {})
				b.resume(t)
			},
		} {
			if !affords(runtime) && (name == "reboot" || name == "shutdown") {
				continue
			}
			var (
				transaction sync.WaitGroup
				outcome     error
			)
			manager := host.Manager
			transaction.Go(func() {
				request := &agentv1.TransactRequest{Exec: execRequest(memoCommand("during") + "; touch begun; sleep 999")}
				_, outcome = manager.Transact(t.Context(), b.id, b.epoch, request)
			})
			require.Eventually(t, func() bool {
				_, err := b.read(t.Context(), "begun")
				return err == nil
			}, patience, 20*time.Millisecond)
			requireProblem(t, problem.InTransaction, b.write(t.Context(), "other", ""))
			_, err := b.tryTunnel(t, loopbackPort)
			requireProblem(t, problem.InTransaction, err)
			status, err := b.tryPause(t, false)
			require.NoError(t, err)
			require.Equal(t, string(problem.InTransaction), status.GetProblem().GetCode())

			disaster()
			transaction.Wait()
			requireProblem(t, problem.Interrupted, outcome)
			require.Equal(t, "before", b.run(t, "test ! -e begun && "+memoCommand("")), name)
		}
	})
}
