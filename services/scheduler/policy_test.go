package scheduler

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/secrets"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// owner has the rights that tenant lacks.
var owner = &pb.Caller{TenantId: "tenant", Actor: "key:owner", MayWiden: true, MayUseSecrets: true}

func (*fakeAgent) SetPolicy(context.Context, *agentv1.SetPolicyRequest) (*agentv1.SetPolicyResponse, error) {
	return &agentv1.SetPolicyResponse{}, nil
}

// handler serves the fake, and keeps the newest policy that any call brings for each sandbox.
func (h *host) handler() http.Handler {
	h.policies = map[string]*agentv1.Policy{}
	note := func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
			var brought *agentv1.Policy
			var sandboxIDs []string
			switch r := request.Any().(type) {
			case *agentv1.StartRequest:
				brought, sandboxIDs = r.GetSpec().GetPolicy(), []string{r.GetSandboxId()}
			case *agentv1.ForkRequest:
				brought, sandboxIDs = r.GetPolicy(), r.GetChildIds()
			case interface {
				GetPolicy() *agentv1.Policy
				GetSandboxId() string
			}:
				brought, sandboxIDs = r.GetPolicy(), []string{r.GetSandboxId()}
			}
			for _, id := range sandboxIDs {
				if brought.GetVersion() > h.policies[id].GetVersion() {
					h.policies[id] = brought
				}
			}
			return next(ctx, request)
		}
	}
	mux, hooks := http.NewServeMux(), connect.WithInterceptors(connect.UnaryInterceptorFunc(h.inject), connect.UnaryInterceptorFunc(note))
	mux.Handle(agentv1.NewHostServiceHandler(h.fakeAgent, rpc.Options(), hooks))
	mux.Handle(agentv1.NewVolumeServiceHandler(h.fakeAgent, rpc.Options(), hooks))
	mux.Handle(agentv1.NewPolicyServiceHandler(h.fakeAgent, rpc.Options(), hooks))
	return mux
}

func (h *host) policy(id string) *agentv1.Policy {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.policies[id]
}

func (h *host) allowed(id string) []string { return hostsOf(h.policy(id).GetNetwork()) }

func hostsOf(rules *agentv1.NetworkRules) (hosts []string) {
	for _, rule := range rules.GetAllow() {
		hosts = append(hosts, rule.GetHost())
	}
	return hosts
}

func (w *world) grantsOf(h *host) pb.GrantServiceClient {
	clients := w.clientsOf(w.identity(rpc.Peer{Role: rpc.Agent, HostID: h.id}))
	return pb.NewGrantServiceClient(clients.For(rpc.Peer{Role: rpc.Scheduler}), w.url, rpc.Options())
}

func allowing(hosts ...string) []byte {
	network := policy.Network{}
	for _, host := range hosts {
		network.Allow = append(network.Allow, policy.Rule{Host: host})
	}
	return policy.Change{Network: &network}.Encode()
}

func (w *world) createWith(change []byte) string {
	w.t.Helper()
	return w.create(&pb.CreateRequest{Caller: owner, Policy: change})
}

func (w *world) patch(caller *pb.Caller, id string, change []byte) error {
	return errOf(w.Update(w.ctx, &pb.UpdateRequest{Caller: caller, SandboxId: id, Policy: change}))
}

func (w *world) setCeiling(text string) {
	w.t.Helper()
	var ceiling policy.Ceiling
	require.NoError(w.t, json.Unmarshal([]byte(text), &ceiling))
	_, err := policy.SetCeiling(w.ctx, w.pool, "tenant", ceiling)
	require.NoError(w.t, err)
}

func (w *world) deliver(tenantID string) error {
	return errOf(w.DeliverPolicy(w.ctx, &pb.DeliverPolicyRequest{TenantId: tenantID}))
}

func (w *world) addSecret(tenantID, name, value string) secrets.Secret {
	w.t.Helper()
	made, err := w.service.secrets().Create(w.ctx, tenantID, secrets.Secret{ID: ids.New(), Name: name, Hosts: []string{"example.com"}}, value)
	require.NoError(w.t, err)
	return made
}

func TestAPolicyIsOnItsHostWhenAChangeAnswers(t *testing.T) {
	w := newWorld(t, impatient)
	h := w.addHost(10, gvisor)
	id := w.createWith(allowing("a.example.com"))
	assert.Equal(t, []string{"a.example.com"}, h.allowed(id))
	snapshot := w.snapshot(id)

	require.NoError(t, w.patch(owner, id, allowing("b.example.com")))
	assert.Equal(t, []string{"b.example.com"}, h.allowed(id))

	stored := w.row(id)
	requireProblem(t, errOf(w.Update(w.ctx, &pb.UpdateRequest{
		Caller: owner, SandboxId: id, TimeoutSeconds: new(uint32(77)), Policy: allowing("c.example.com", "c example"),
	})), problem.InvalidRequest, "network.allow[1]")
	requireProblem(t, errOf(w.Update(w.ctx, &pb.UpdateRequest{
		Caller: owner, SandboxId: id, TimeoutSeconds: new(uint32(0)), Policy: allowing("c.example.com"),
	})), problem.InvalidRequest, "timeout_seconds")
	requireProblem(t, w.patch(tenant, id, allowing("c.example.com")), problem.Forbidden, "sandboxes:widen")
	assert.Equal(t, stored, w.row(id), "a refused change leaves all as it was")

	require.NoError(t, w.rollback(id, snapshot))
	assert.Equal(t, []string{"b.example.com"}, h.allowed(id), "a rollback brings back no rule")

	require.NoError(t, w.pause(id))
	require.NoError(t, w.patch(owner, id, allowing("d.example.com")))
	require.NoError(t, w.resume(id))
	assert.Equal(t, []string{"d.example.com"}, h.allowed(id))

	// A host that was down finds the change by its version.
	h.goSilent()
	requireProblem(t, w.patch(tenant, id, allowing()), problem.Unavailable, "the change is recorded")
	h.recover()
	var assigned uint64
	require.NoError(t, pgx.BeginFunc(w.ctx, w.pool, func(tx pgx.Tx) error {
		role := "glovebox_host_" + h.id
		if _, err := tx.Exec(w.ctx, "CREATE ROLE "+role+"; GRANT SELECT ON assignments TO "+role+"; SET LOCAL ROLE "+role); err != nil {
			return err
		}
		return tx.QueryRow(w.ctx, `SELECT policy_version FROM assignments WHERE id = $1`, id).Scan(&assigned)
	}))
	assert.Greater(t, assigned, h.policy(id).GetVersion())
	fetched, err := w.grantsOf(h).GetPolicy(w.ctx, &pb.GetPolicyRequest{SandboxId: id})
	require.NoError(t, err)
	assert.Equal(t, assigned, fetched.GetVersion())
	assert.Empty(t, hostsOf(fetched.GetNetwork()))
}

func TestAProfileOrCeilingReachesSandboxesInEveryState(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(10, gvisor)
	w.setCeiling(`{"network": {"allow": ["*"]}}`)
	shared, named := policy.Profiles{Pool: w.pool}, []byte(`{"profiles": ["packages"], "network": {"allow": ["*"]}}`)
	_, err := shared.Create(w.ctx, policy.Profile{ID: "p", Name: "packages"}, policy.Rights{})
	require.NoError(t, err)
	running, paused, starting := w.createWith(named), w.createWith(named), ids.New()
	require.NoError(t, w.pause(paused))
	held := newGate()
	h.next("Start", fault{before: held})
	created := background(func() error { return w.tryCreate(&pb.CreateRequest{Caller: owner, SandboxId: starting, Policy: named}) })
	<-held.reached

	w.setCeiling(`{"network": {"deny": ["example.org"], "max_connections": 3}}`)
	_, err = shared.Update(w.ctx, "p", &policy.Document{Network: policy.Network{Allow: []policy.Rule{{Host: "example.com"}}}}, nil, policy.Rights{})
	require.NoError(t, err)
	delivered := background(func() error { return w.deliver("") })
	held.open()
	require.NoError(t, <-delivered)
	require.NoError(t, <-created)
	child := ids.New()
	require.NoError(t, w.fork(paused, child), "a rule that the ceiling has overtaken is no obstacle")
	require.NoError(t, w.resume(paused))
	for _, id := range []string{running, paused, starting, child} {
		assert.Equal(t, []string{"example.com"}, h.allowed(id))
		assert.Equal(t, "example.org", h.policy(id).GetCeiling().GetDeny()[0].GetHost())
		assert.EqualValues(t, 3, h.policy(id).GetMaxConnections())
	}

	requireProblem(t, shared.Delete(w.ctx, "p"), problem.WrongState, "uses the profile packages")
	for _, id := range []string{running, paused, starting, child} {
		require.NoError(t, w.remove(id))
	}
	require.NoError(t, shared.Delete(w.ctx, "p"))
}

func TestPlacementResumeAndForkHeedTheMinimumIsolation(t *testing.T) {
	w := newWorld(t, func(w *world) { w.config.Runtimes = []string{"gvisor", "kata"} })
	w.addHost(10, gvisor, emulatedQEMU)
	running, paused := w.create(nil), w.create(nil)
	snapshot := w.snapshot(running)
	require.NoError(t, w.pause(paused))
	requireProblem(t, w.tryCreate(&pb.CreateRequest{Runtime: "qemu", Policy: []byte(`{"min_isolation": "userspace-kernel"}`)}),
		problem.PolicyDenied, "min_isolation userspace-kernel", "emulated")

	w.setCeiling(`{"min_isolation": "microvm"}`)
	requireProblem(t, w.tryCreate(&pb.CreateRequest{}), problem.PolicyDenied, "min_isolation microvm")
	requireProblem(t, w.tryCreate(&pb.CreateRequest{Runtime: "kata"}), problem.Unsatisfiable, "kata")
	w.addHost(10, kata)
	assert.Equal(t, "kata", w.row(w.createWith([]byte(`{"min_isolation": "emulated"}`))).Runtime)
	for _, err := range []error{
		w.tryCreate(&pb.CreateRequest{Runtime: "gvisor"}), w.tryCreate(&pb.CreateRequest{SnapshotId: snapshot}),
		w.resume(paused), w.fork(running, ids.New()), w.rollback(running, snapshot),
	} {
		requireProblem(t, err, problem.PolicyDenied, "min_isolation microvm")
	}
	assert.Equal(t, []db.State{db.Running, db.Paused}, []db.State{w.row(running).State, w.row(paused).State})

	w.setCeiling(`{}`)
	require.NoError(t, w.resume(paused))
}

func TestForksAndRestoresGainNoRightAndShedNoRestriction(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(20, gvisor)
	w.addSecret("tenant", "TOKEN", "first value")
	parent := w.createWith([]byte(`{"network": {"allow": ["a.example.com"]}, "secrets": ["TOKEN"],
		"commands": {"deny": ["rm"]}, "filesystem": {"no_root": true}}`))
	for approval, grant := range map[string]policy.Grant{
		"once": {Once: true}, "timed": {ExpiresAt: time.Now().Add(time.Hour)}, "forever": {}, "withdrawn": {},
	} {
		grant.ApprovalID, grant.Rule = approval, &policy.Rule{Host: approval + ".example.com"}
		require.NoError(t, pgx.BeginFunc(w.ctx, w.pool, func(tx pgx.Tx) error { return policy.AddGrant(w.ctx, tx, "tenant", parent, grant) }))
	}
	require.NoError(t, pgx.BeginFunc(w.ctx, w.pool, func(tx pgx.Tx) error {
		return policy.WithdrawGrant(w.ctx, tx, "tenant", parent, "withdrawn")
	}))
	require.NoError(t, errOf(w.DeliverPolicy(w.ctx, &pb.DeliverPolicyRequest{TenantId: "tenant", SandboxId: parent})))
	assert.ElementsMatch(t, []string{"a.example.com", "once.example.com", "timed.example.com", "forever.example.com"}, h.allowed(parent))
	snapshot := w.snapshot(parent)

	fork := func(caller *pb.Caller, change string) (string, error) {
		id := ids.New()
		return id, errOf(w.Fork(w.ctx, &pb.ForkRequest{Caller: caller, SandboxId: parent, ChildIds: []string{id}, Policy: []byte(change)}))
	}
	restore := func(caller *pb.Caller, change string) (string, error) {
		id := ids.New()
		return id, w.tryCreate(&pb.CreateRequest{Caller: caller, SandboxId: id, SnapshotId: snapshot, Policy: []byte(change)})
	}
	for _, copyOf := range []func(*pb.Caller, string) (string, error){fork, restore} {
		for change, mention := range map[string]string{
			``:                                "secrets:use",
			`{"secrets": [], "commands": {}}`: "sandboxes:widen",
			`{"secrets": [], "network": {"allow": ["forever.example.com"]}}`: "sandboxes:widen",
		} {
			_, err := copyOf(tenant, change)
			requireProblem(t, err, problem.Forbidden, mention)
		}
		_, err := copyOf(owner, `{"filesystem": {}}`)
		requireProblem(t, err, problem.InvalidRequest, "fixed when a sandbox boots")

		for caller, change := range map[*pb.Caller]string{tenant: `{"secrets": []}`, owner: ``} {
			id, err := copyOf(caller, change)
			require.NoError(t, err)
			assert.Equal(t, []string{"a.example.com"}, h.allowed(id))
			assert.Equal(t, caller == owner, len(h.policy(id).GetSecrets()) == 1)
			assert.True(t, h.policy(id).GetFilesystem().GetNoRoot())
			assert.Equal(t, []string{"rm"}, w.row(id).Policy.Commands.Deny)
		}
	}

	require.NoError(t, w.patch(tenant, parent, allowing()))
	_, err := restore(tenant, `{"secrets": []}`)
	requireProblem(t, err, problem.Forbidden, "the present policy of sandbox "+parent, "a.example.com")
	_, err = restore(tenant, `{"secrets": [], "network": {}}`)
	require.NoError(t, err)

	requireProblem(t, w.rollback(w.create(nil), snapshot), problem.SnapshotIncompatible, "filesystem")
	looser := w.createWith([]byte(`{"filesystem": {"no_root": true}}`))
	requireProblem(t, w.rollback(looser, snapshot), problem.Forbidden, "commands.deny loses")
	require.NoError(t, errOf(w.Rollback(w.ctx, &pb.RollbackRequest{Caller: owner, SandboxId: looser, SnapshotId: snapshot})))

	afresh := w.create(&pb.CreateRequest{Caller: owner, SnapshotId: snapshot, DiskOnly: true, Policy: []byte(`{"filesystem": {}}`)})
	assert.Nil(t, h.policy(afresh).GetFilesystem())
}

func TestARollbackGivesAnotherSandboxsCodeNoSecretOrGrant(t *testing.T) {
	w := newWorld(t)
	w.addHost(10, gvisor)
	w.addSecret("tenant", "TOKEN", "first value")
	const withSecret = `{"secrets": ["TOKEN"]}`
	granted := func(grant policy.Grant) string {
		id := w.create(nil)
		grant.ApprovalID = "approval"
		require.NoError(t, pgx.BeginFunc(w.ctx, w.pool, func(tx pgx.Tx) error { return policy.AddGrant(w.ctx, tx, "tenant", id, grant) }))
		return id
	}
	plain, holder := w.snapshot(w.create(nil)), w.createWith([]byte(withSecret))
	for id, scope := range map[string]string{
		holder: "secrets:use",
		granted(policy.Grant{Secret: &policy.SecretUse{Name: "TOKEN"}}): "secrets:use",
		granted(policy.Grant{Rule: &policy.Rule{Host: "example.com"}}):  "sandboxes:widen",
	} {
		requireProblem(t, w.rollback(id, plain), problem.Forbidden, scope)
		require.NoError(t, w.rollback(id, w.snapshot(id)), "its own snapshot")
		require.NoError(t, errOf(w.Rollback(w.ctx, &pb.RollbackRequest{Caller: owner, SandboxId: id, SnapshotId: plain})))
	}

	twin := w.createWith([]byte(withSecret))
	snapshot := w.snapshot(twin)
	require.NoError(t, w.rollback(holder, snapshot))
	require.NoError(t, w.patch(owner, twin, []byte(`{"secrets": []}`)))
	requireProblem(t, w.rollback(holder, snapshot), problem.Forbidden, "secrets:use")
}

func TestAHostGetsOnlyItsOwnSandboxesSecrets(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(10, gvisor)
	named := w.addSecret("tenant", "TOKEN", "first value\r\n")
	w.addSecret("tenant", "UNNAMED", "not for this sandbox")
	w.addSecret("stranger", "TOKEN", "another tenant's")
	id := w.createWith([]byte(`{"secrets": ["TOKEN"]}`))
	requireProblem(t, w.tryCreate(&pb.CreateRequest{Caller: owner, Env: map[string]string{"TOKEN": "x"}, Policy: []byte(`{"secrets": ["TOKEN"]}`)}),
		problem.InvalidRequest, "both set TOKEN")
	foreign := w.create(&pb.CreateRequest{Caller: stranger})
	grants, ask := w.grantsOf(h), &pb.GetSecretsRequest{SandboxId: id}
	values := func() (found []string) {
		answer, err := grants.GetSecrets(w.ctx, ask)
		require.NoError(t, err)
		for i, secret := range answer.GetSecrets() {
			require.Equal(t, h.policy(id).GetSecrets()[i].GetVersion(), secret.GetVersion())
			found = append(found, string(secret.GetValue()))
		}
		return found
	}
	assert.Equal(t, []string{"first value"}, values())
	assert.NotContains(t, h.policy(id).String(), "first value")

	block, _ := pem.Decode([]byte(h.policy(id).GetCaCertificate()))
	authority, err := x509.ParseCertificate(block.Bytes)
	require.NoError(t, err)
	assert.True(t, authority.IsCA && authority.KeyUsage&x509.KeyUsageCertSign != 0 && len(authority.SubjectKeyId) > 0)
	assert.True(t, authority.NotAfter.After(time.Now().AddDate(20, 0, 0)))
	assert.NotEqual(t, h.policy(id).GetCaCertificate(), h.policy(foreign).GetCaCertificate())
	answer, err := grants.GetSecrets(w.ctx, ask)
	require.NoError(t, err)
	key, err := x509.ParsePKCS8PrivateKey(answer.GetCaKey())
	require.NoError(t, err)
	assert.True(t, key.(*ecdsa.PrivateKey).PublicKey.Equal(authority.PublicKey))
	assert.Zero(t, w.count(`SELECT count(*) FROM tenant_policies WHERE position($1::bytea IN ca_key) > 0`, answer.GetCaKey()))

	_, err = w.service.secrets().Update(w.ctx, "tenant", named.ID, secrets.Change{Value: "second value"})
	require.NoError(t, err)
	require.NoError(t, w.deliver("tenant"))
	assert.Equal(t, []string{"second value"}, values())
	require.NoError(t, w.service.secrets().Delete(w.ctx, "tenant", named.ID))
	require.NoError(t, w.deliver("tenant"))
	assert.Empty(t, h.policy(id).GetSecrets())
	assert.Empty(t, values())

	refuses := func(caller pb.GrantServiceClient, code problem.Code) {
		_, err := caller.GetSecrets(w.ctx, ask)
		requireProblem(t, err, code)
		_, err = caller.GetPolicy(w.ctx, &pb.GetPolicyRequest{SandboxId: id})
		requireProblem(t, err, code)
	}
	refuses(w.grantsOf(w.addHost(1, gvisor)), problem.NotFound)
	refuses(pb.NewGrantServiceClient(w.gateway.For(rpc.Peer{Role: rpc.Scheduler}), w.url, rpc.Options()), problem.Forbidden)
	require.NoError(t, w.remove(id))
	refuses(grants, problem.NotFound)

	_, err = policy.Profiles{Pool: w.pool, TenantID: "tenant"}.Create(w.ctx, policy.Profile{ID: "p", Name: "p"}, policy.Rights{})
	require.NoError(t, err)
	w.sql(`UPDATE tenants SET state = 'deleting' WHERE id = 'tenant'`)
	require.NoError(t, w.service.deleteTenant(w.ctx, "tenant"))
	w.until("all of the tenant's is gone", func() bool {
		return w.count(`SELECT count(*) FROM (SELECT tenant_id FROM secrets UNION ALL SELECT tenant_id FROM profiles
			UNION ALL SELECT tenant_id FROM tenant_policies) kept WHERE tenant_id = 'tenant'`) == 0
	})
}
