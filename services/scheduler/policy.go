package scheduler

import (
	"cmp"
	"context"

	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// policyRequest is a request that may change a policy.
type policyRequest interface {
	GetCaller() *schedulerv1.Caller
	GetPolicy() []byte
}

func rightsOf(caller *schedulerv1.Caller) policy.Rights {
	return policy.Rights{Widen: caller.GetMayWiden(), UseSecrets: caller.GetMayUseSecrets()}
}

// readChange returns what a request says of a policy, and the library that it is judged by.
func (s *Scheduler) readChange(ctx context.Context, q *db.Queries, request policyRequest) (policy.Change, *policy.Library, error) {
	change, err := policy.DecodeChange(request.GetPolicy())
	if err != nil {
		return change, nil, err
	}
	library, err := s.policies.Library(ctx, q.Connection(), request.GetCaller().GetTenantId())
	return change, library, err
}

// setFirstPolicy gives the row of a new sandbox its policy, and returns the isolation that it needs. snapshot is zero
// for one that is made from a template.
func (s *Scheduler) setFirstPolicy(
	ctx context.Context, request *schedulerv1.CreateRequest, snapshot db.Snapshot, row *db.PlaceSandboxParams,
) (policy.Isolation, error) {
	change, library, err := s.readChange(ctx, s.queries, request)
	if err != nil {
		return "", err
	}
	rights := rightsOf(request.GetCaller())
	if snapshot.ID == "" {
		row.Policy, err = library.Create(change, rights)
	} else if row.Policy, err = library.Inherit(snapshot.Policy, change, rights, row.DiskOnly || snapshot.Kind == diskSnapshot); err == nil {
		err = requireWithinSource(ctx, s.queries, library, snapshot, row.Policy, rights)
	}
	if err != nil {
		return "", err
	}
	for i, use := range change.Secrets {
		if _, set := request.GetEnv()[use.Variable()]; set {
			return "", problem.New(problem.InvalidRequest, "secrets[%d] and env both set %s; leave one out", i, use.Variable())
		}
	}
	return library.MinIsolation(row.Policy), nil
}

// requireWithinSource keeps an old snapshot from bringing back what has since been taken from its sandbox.
func requireWithinSource(
	ctx context.Context, q *db.Queries, library *policy.Library, snapshot db.Snapshot, target policy.Document, rights policy.Rights,
) error {
	if rights.Widen {
		return nil
	}
	source, err := q.GetSandbox(ctx, snapshot.SandboxID)
	if err != nil {
		return err
	}
	return library.RequireWithin(source.Sandbox.Policy, target, rights, "the present policy of sandbox "+snapshot.SandboxID)
}

func (s *Scheduler) policyOfFork(
	ctx context.Context, q *db.Queries, request *schedulerv1.ForkRequest, parent db.Sandbox,
) (policy.Document, error) {
	change, library, err := s.readChange(ctx, q, request)
	if err != nil {
		return policy.Document{}, err
	}
	document, err := library.Inherit(parent.Policy, change, rightsOf(request.GetCaller()), false)
	return document, cmp.Or(err, library.CheckStart(document, policy.Isolation(parent.Isolation)))
}

// changePolicy stores the policy that a request gives a locked sandbox, if it gives one.
func (s *Scheduler) changePolicy(ctx context.Context, q *db.Queries, box db.Sandbox, request *schedulerv1.UpdateRequest) error {
	if len(request.GetPolicy()) == 0 {
		return nil
	}
	change, library, err := s.readChange(ctx, q, request)
	if err != nil {
		return err
	}
	document, err := library.Update(box.Policy, policy.Isolation(box.Isolation), change, rightsOf(request.GetCaller()))
	if err != nil {
		return err
	}
	return q.SetPolicy(ctx, document, box.ID)
}

func (s *Scheduler) checkStart(ctx context.Context, q *db.Queries, box db.Sandbox) error {
	library, err := s.policies.Library(ctx, q.Connection(), box.TenantID)
	if err != nil {
		return err
	}
	return library.CheckStart(box.Policy, policy.Isolation(box.Isolation))
}

// checkRollback leaves the sandbox its present policy, so only another sandbox's snapshot could get a wider one by it.
func (s *Scheduler) checkRollback(ctx context.Context, q *db.Queries, caller *schedulerv1.Caller, box db.Sandbox, snapshot db.Snapshot) error {
	library, err := s.policies.Library(ctx, q.Connection(), box.TenantID)
	if err != nil {
		return err
	}
	if err := library.CheckStart(box.Policy, policy.Isolation(box.Isolation)); err != nil || snapshot.SandboxID == box.ID {
		return err
	}
	if !snapshot.Policy.Filesystem.Equal(box.Policy.Filesystem) {
		return problem.New(problem.SnapshotIncompatible,
			"snapshot %s and sandbox %s differ in filesystem; create a new sandbox from the snapshot instead", snapshot.ID, box.ID)
	}
	source, err := q.GetSandbox(ctx, snapshot.SandboxID)
	if err != nil {
		return err
	}
	rights, target := rightsOf(caller), policy.Sandbox{Document: box.Policy, Grants: box.PolicyGrants}
	return cmp.Or(library.CheckRollback(snapshot.Policy, target, rights, "the policy of snapshot "+snapshot.ID),
		library.CheckRollback(source.Sandbox.Policy, target, rights, "the present policy of sandbox "+snapshot.SandboxID))
}
