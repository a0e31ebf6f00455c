package cli

import (
	"errors"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/userfile"
)

var (
	tenants = table[glovebox.Tenant]{"ID STATE CREATED NAME", func(t glovebox.Tenant) []any { return []any{t.ID, t.State, t.CreatedAt, t.Name} }}
	pools   = table[glovebox.Pool]{"ID TEMPLATE TENANT RUNTIME MINIMUM READY TAKEN PROBLEM", func(p glovebox.Pool) []any {
		return []any{p.ID, p.Template, p.Tenant, p.Runtime, p.Minimum, p.Ready, p.Taken, p.Problem}
	}}
)

func adminCommand() *cobra.Command {
	return group("admin", "Manage the installation, with GLOVEBOX_ADMIN_KEY",
		tenantsCommand(), keysCommand(), hostsCommand(), joinTokensCommand(), poolsCommand(), sharedPoliciesCommand(), auditCommand(anyLog))
}

func tenantsCommand() *cobra.Command {
	var limits map[string]string
	create := command("create NAME", "Create a tenant, and print its id", func(s *session, args []string) error {
		request := glovebox.CreateTenantRequest{Name: args[0]}
		if err := setLimits(&request.Quota, limits); err != nil {
			return err
		}
		tenant, err := s.api.CreateTenant(s.ctx, request)
		if err != nil {
			return err
		}
		return s.print(tenant, tenant.ID)
	})
	quota := command("quota TENANT", "Show a tenant's limits, or change some", func(s *session, args []string) error {
		status, err := s.api.GetTenantQuota(s.ctx, args[0])
		if err != nil || limits == nil {
			return s.printQuota(status, err)
		}
		if err := setLimits(&status.Quota, limits); err != nil {
			return err
		}
		return s.printQuota(s.api.SetTenantQuota(s.ctx, args[0], status.Quota))
	})
	for _, command := range []*cobra.Command{create, quota} {
		command.Flags().Var(pairs(&limits), "limit", "a number, or none, for one of "+limitNames)
	}

	var confirmed bool
	remove := command("rm TENANT", "Delete a tenant with all its data", func(s *session, args []string) error {
		if !confirmed {
			return errors.New("this deletes all of the tenant's sandboxes, snapshots and templates for good; add --yes to go ahead")
		}
		tenant, err := s.api.DeleteTenant(s.ctx, args[0])
		return tenants.show(s, tenant, err)
	})
	remove.Flags().BoolVar(&confirmed, "yes", false, "go ahead")

	return group("tenants", "Manage tenants", create, quota, remove,
		command("ls", "List tenants", func(s *session, _ []string) error {
			return tenants.list(s, s.api.ListTenants(s.ctx, glovebox.ListTenantsParams{}))
		}),
		command("suspend TENANT", "Refuse a tenant's credentials, and pause its sandboxes", func(s *session, args []string) error {
			tenant, err := s.api.SuspendTenant(s.ctx, args[0])
			return tenants.show(s, tenant, err)
		}),
		command("reinstate TENANT", "Lift a suspension", func(s *session, args []string) error {
			tenant, err := s.api.ReinstateTenant(s.ctx, args[0])
			return tenants.show(s, tenant, err)
		}),
		command("ceiling TENANT [FILE]", "Print a tenant's ceiling, or replace it from a policy file", func(s *session, args []string) error {
			if len(args) == 1 {
				return printDocument(s.api.GetTenantCeiling(s.ctx, args[0]))
			}
			ceiling, source, err := userfile.ReadPolicy[glovebox.Ceiling](args[1])
			if err != nil {
				return err
			}
			return source.Blame(printDocument(s.api.SetTenantCeiling(s.ctx, args[0], ceiling)))
		}))
}

func poolsCommand() *cobra.Command {
	var request glovebox.CreatePoolRequest
	create := command("create NAME", "Keep machines of the template NAME waiting", func(s *session, args []string) error {
		request.Template = args[0]
		pool, err := s.api.CreatePool(s.ctx, request)
		return pools.show(s, pool, err)
	})
	flags := create.Flags()
	flags.Var(word(&request.Tenant), "tenant", "the tenant whose template it is, unless it is shared")
	flags.Var(word(&request.Runtime), "runtime", "gvisor, qemu or kata")
	flags.Var(count(&request.VCPUs), "vcpus", "virtual CPUs")
	flags.Var(mebibytes(&request.MemoryMiB), "memory", "memory, like 512 (MiB) or 2G")
	flags.Var(mebibytes(&request.DiskMiB), "disk", "disk, like 4096 (MiB) or 8G")
	completeFlags(create, "tenant")
	resize := command("resize POOL", "Change a pool's minimum", func(s *session, args []string) error {
		pool, err := s.api.UpdatePool(s.ctx, args[0], glovebox.UpdatePoolRequest{Minimum: request.Minimum})
		return pools.show(s, pool, err)
	})
	for _, command := range []*cobra.Command{create, resize} {
		command.Flags().IntVar(&request.Minimum, "minimum", 0, "the machines to keep waiting on each host")
		cobra.CheckErr(command.MarkFlagRequired("minimum"))
	}
	return group("pools", "Manage warm pools", create, resize,
		command("ls", "List pools", func(s *session, _ []string) error {
			return pools.list(s, s.api.ListPools(s.ctx, glovebox.ListPoolsParams{}))
		}),
		forEach("rm POOL...", "Delete pools", func(s *session, id string) error { return s.api.DeletePool(s.ctx, id) }))
}
