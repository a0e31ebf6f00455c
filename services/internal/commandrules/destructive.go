package commandrules

import "sync"

// Destructive names the shipped set of rules for commands that destroy what cannot be made again.
const Destructive = "@destructive"

const (
	vitalFolders = "/|~|/bin|/boot|/dev|/etc|/home|/home/user|/lib|/opt|/root|/sbin|/srv|/usr|/var"
	disks        = "/dev/sd*|/dev/vd*|/dev/xvd*|/dev/nvme*|/dev/pmem*"
)

var destructive = sync.OnceValue(func() (rules []rule) {
	for _, text := range []string{
		"rm -r|-R|--recursive " + vitalFolders,
		"rm -r|-R|--recursive .git|*/.git",
		"rm --no-preserve-root",
		"find -delete " + vitalFolders,
		"chmod|chown|chgrp -R|--recursive /|/bin|/etc|/lib|/sbin|/usr|/var",
		"mkfs|mkfs.*|mke2fs|mkswap|wipefs|blkdiscard|shred",
		"dd of=/dev/sd*|of=/dev/vd*|of=/dev/xvd*|of=/dev/nvme*|of=/dev/pmem*",
		"> " + disks,
		"shutdown|reboot|halt|poweroff|killall5",
		"git push -f|--force|--mirror|-d|--delete",
		"git push +*|:*",
		"git reset --hard",
		"git clean -f|--force",
		"git stash clear",
		"dropdb",
		"redis-cli flushall|FLUSHALL|flushdb|FLUSHDB",
		"terraform|tofu destroy",
		"terraform|tofu apply -destroy",
		"kubectl delete namespace|namespaces|ns",
		"kubectl delete --all|-A|--all-namespaces",
		"docker|podman system|volume prune",
		"aws s3 rb",
		"aws s3 rm --recursive",
	} {
		parsed, err := parseRule(text)
		if err != nil {
			panic(err)
		}
		parsed.shipped = Destructive
		rules = append(rules, parsed)
	}
	return rules
})
