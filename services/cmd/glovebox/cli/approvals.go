package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

const decisionWaitSeconds = 60

// The asker's reason comes last, where it cannot pass for another column.
var approvals = table[glovebox.Approval]{"ID SANDBOX STATE KIND EXPIRES FOR REASON", func(a glovebox.Approval) []any {
	return []any{a.ID, a.Sandbox, a.State, a.Kind, a.ExpiresAt, subject(a), a.Reason}
}}

// subject says all that a grant would give.
func subject(a glovebox.Approval) string {
	text := cmp.Or(a.Host, a.Secret)
	if len(a.Argv) > 0 {
		text = fmt.Sprintf("%q", a.Argv)
	} else if a.Command != "" {
		text = fmt.Sprintf("%q", a.Command)
	}
	for _, part := range [][2]string{{"by", strings.Join(a.Methods, ",")}, {"at", strings.Join(a.Paths, ",")}, {"as", a.User}, {"in", a.Cwd}} {
		if part[1] != "" {
			text += fmt.Sprintf(" %s %q", part[0], part[1])
		}
	}
	return text
}

func approvalsCommand() *cobra.Command {
	var filter glovebox.ListApprovalsParams
	list := command("ls [SANDBOX]", "List approvals", func(s *session, args []string) error {
		filter.Sandbox = optional(args, 0)
		return approvals.list(s, s.api.ListApprovals(s.ctx, filter))
	})
	list.Flags().Var(word(&filter.State), "state", "only those in this state, such as pending")

	var decision glovebox.DecisionRequest
	var always bool
	decide := func(s *session, id string, verdict glovebox.ApprovalDecision) error {
		decision.Decision = verdict
		approval, err := s.api.DecideApproval(s.ctx, id, decision)
		return approvals.show(s, approval, err)
	}
	grant := command("grant APPROVAL", "Grant one use, or more with --for or --always", func(s *session, args []string) error {
		switch {
		case always:
			return decide(s, args[0], glovebox.ApprovalDecisionAlways)
		case decision.DurationSeconds > 0:
			return decide(s, args[0], glovebox.ApprovalDecisionTimed)
		default:
			return decide(s, args[0], glovebox.ApprovalDecisionOnce)
		}
	})
	grant.Flags().Var(seconds(&decision.DurationSeconds), "for", "grant it for this long")
	grant.Flags().BoolVar(&always, "always", false, "grant it for as long as the sandbox lives")
	grant.MarkFlagsMutuallyExclusive("for", "always")
	deny := command("deny APPROVAL", "Deny", func(s *session, args []string) error { return decide(s, args[0], glovebox.ApprovalDecisionDeny) })
	for _, command := range []*cobra.Command{grant, deny} {
		command.Flags().StringVar(&decision.Note, "note", "", "a word to the asker")
	}
	return group("approvals", "Ask for more than a policy gives, and decide", askCommand(), list, grant, deny,
		command("wait APPROVAL", "Wait for a decision, and fail unless it is a grant", awaitDecision),
		command("follow [SANDBOX]", "Print the pending approvals, and then each change", followApprovals),
		command("withdraw APPROVAL", "End a grant", func(s *session, args []string) error {
			approval, err := s.api.WithdrawApproval(s.ctx, args[0])
			return approvals.show(s, approval, err)
		}))
}

func askCommand() *cobra.Command {
	var request glovebox.AskRequest
	ask := command("ask SANDBOX [COMMAND] [ARG...]", "Ask for a command, a --host or a --secret, and print the approval's id", func(s *session, args []string) error {
		if len(args) > 1 {
			request.Argv = args[1:]
		}
		approval, err := s.api.AskForApproval(s.ctx, args[0], request)
		if err != nil {
			return err
		}
		return s.print(approval, approval.ID)
	})
	flags := ask.Flags()
	flags.Var(word(&request.Reason), "reason", "why it is needed")
	flags.Var(word(&request.Host), "host", "a host, such as api.example.com:443")
	flags.Var(word(&request.Secret), "secret", "a secret's name")
	flags.Var(seconds(&request.TimeoutSeconds), "timeout", "how long it waits for a decision (15m)")
	cobra.CheckErr(ask.MarkFlagRequired("reason"))
	completeFlags(ask, "secret")
	flagsAfterSandbox(ask)
	return ask
}

func awaitDecision(s *session, args []string) error {
	for {
		approval, err := s.api.GetApproval(s.ctx, args[0], glovebox.GetApprovalParams{WaitSeconds: decisionWaitSeconds})
		if err == nil && approval.State == glovebox.ApprovalStatePending {
			continue
		}
		if err := approvals.show(s, approval, err); err != nil || approval.State == glovebox.ApprovalStateGranted {
			return err
		}
		return fmt.Errorf("the approval is %s", strings.TrimSuffix(string(approval.State)+": "+approval.Note, ": "))
	}
}

func followApprovals(s *session, args []string) error {
	for event, err := range s.api.FollowApprovals(s.ctx, glovebox.FollowApprovalsParams{Sandbox: optional(args, 0)}) {
		if err == nil && event.Type == glovebox.ApprovalStreamEventTypeApproval {
			err = approvals.follow(s, event.Approval)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
