package commandrules_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	. "github.com/glovebox/glovebox/services/internal/commandrules"
	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

// These tests only parse: no command in them is ever run.

func compile(t testing.TB, rules Rules) *Set {
	set, err := Compile(rules)
	require.NoError(t, err)
	return set
}

func expect(t *testing.T, rules Rules, cases map[Action][]string) {
	set := compile(t, rules)
	for want, lines := range cases {
		for _, line := range lines {
			verdict := set.Decide(Read(Command{Shell: line}))
			assert.Equal(t, want, verdict.Action, "%.200s: %s", line, verdict.Reason)
		}
	}
}

var hidingPlaces = []string{
	"drop", "/usr/bin/drop", "./drop", `\drop`, `d"ro"'p'`, `$'\x64rop'`, "A=1 drop", `"$dir/drop"`, "{drop,x}", "dr\\\nop",
	"a | drop", "a && b || drop", "a; drop &", "a\ndrop", "a\r\ndrop\r\n", "! drop", "(drop)", "{ drop; }", "time drop", "coproc drop",
	"echo $(drop)", "echo `drop`", `echo "a $(b "$(drop)")"`, "a=$(drop)", "export a=$(drop)", "echo ${a:-$(drop)}",
	"cat <(drop)", "echo > $(drop)", "echo $((1 + $(drop)))", "[[ $(drop) ]]", "cat <<E\n$(drop)\nE",
	"f() { drop; }", "if a; then drop; fi", "while drop; do :; done", "for a in b; do drop; done", "case a in a) drop;; esac",
	"sh -c drop", "bash -euo pipefail -c 'a; drop'", "/bin/bash -lc -- drop", `sh -c "sh -c 'drop'"`, `sh -c "drop $a"`,
	"eval drop", `eval "a;" drop`, "trap drop EXIT", "alias a=drop", "sh <<E\ndrop\nE", "sh <<'E'\ndrop $a\nE", "bash <<< drop",
	"sudo drop", "sudo -Eu root -- drop", "sudo --user root A=1 drop", "sudo -uroot drop", "su - root -c drop", "sudo -i <<< drop",
	"runuser -l postgres -c drop", "runuser -u postgres -- drop", "runuser postgres <<< drop",
	"env -i -u A B=1 drop", "env -S 'drop a'", "timeout -s KILL 5 drop", `timeout "$t" drop`, "nice -n 5 nohup setsid drop",
	"xargs -0 -n 1 drop", "xargs -I {} drop {}", "find . -exec a {} + -exec drop {} \\;", "command drop", "exec drop",
	"flock /tmp/a drop", "flock /tmp/a -c drop", "watch -n 1 'a; drop'", "busybox sh -c drop", "stdbuf -oL drop", "drop\n)",
}

func TestACommandIsFoundWhereverItRuns(t *testing.T) {
	expect(t, Rules{Deny: []string{"drop"}}, map[Action][]string{
		Deny: hidingPlaces,
		Allow: {
			"echo drop", `echo "a; drop"`, "echo '$(drop)'", "a # ; drop", "cat <<E\ndrop\nE", "cat <<'E'\n$(drop)\nE", "dropper",
			"drop/a", "a=drop", "sudo -u drop a", "command -v drop", "sh -c 'echo drop'", "sh -c a drop", "sh a.sh drop", "bash",
			"find . -name drop", `echo "$a" $b`, "[ -e a ]", `"$venv/bin/python" a`, "", "echo a | sh a.sh",
		},
		Ask: {
			"$a", `"$a" b`, "$(echo drop)", "dro?", "$a/b", `sh -c "$a"`, `eval "$(a)"`, "a | sh", "a | sudo bash -s b", "sh < a",
			"sh <(a)", ". <(a)", "a | xargs sudo", "xargs -I % sh -c %", "echo 'a", "if",
			strings.Repeat("sudo ", 17) + "a", strings.Repeat("eval ", 17) + "a", strings.Repeat("a;", 9000),
			strings.Repeat("(", 100_000), strings.Repeat("a|", 60_000) + "a", strings.Repeat("$(", 60_000),
		},
	})
}

func TestFlagsAndOperands(t *testing.T) {
	expect(t, Rules{Deny: []string{"rm -r|--recursive -f|--force /data|/data/*", "git push", "tool --mode=wipe", "> /etc/*"}}, map[Action][]string{
		Deny: {
			"rm -rf /data", "rm -fr /data/", "rm -f -v -r a //data/.", "rm /data -vfr", "rm --force --rec /data/a/b", "rm -rf -- /data",
			"rm -rf /{a,data}", "rm -rf /d*", "cd /data && rm -rf .", "cd /; cd data; rm -rf *", "rm -rf /tmp/../data",
			"cd /data; pushd /tmp; popd; rm -rf *", "pushd /data; (popd); rm -rf *", "cd /data; popd; rm -rf *",
			"pushd /data; make || { popd; exit 1; }; rm -rf *", "pushd /; f() { popd; }; cd data; rm -rf *",
			"git push", "git -C a push b", "git --no-pager push", "tool --mode=wipe", "tool --mode wipe", "echo >> /etc/hosts",
		},
		Allow: {
			"rm -r /data", "rm -rf /database", "rm -- -rf /data", "rm -rf '/d*'", "(cd /data); rm -rf a", `rm "$a"`, `rm -rf "/tmp/$a"`,
			"pushd /data; popd; cd /tmp; rm -rf *",
			"git commit -m push", `git commit -m "$a"`, "git log $a", "tool --mode=keep", "cat < /etc/hosts", `echo > "$a"`,
		},
		Ask: {`rm -rf "$a"`, `rm "$a" /data`, "rm $a", `rm "$@"`, `rm -rf "/$a"`, "a | xargs rm", `git "$a"`, `echo > "/etc/$a"`},
	})
}

func TestDenyComesBeforeAskAndAskBeforeAllow(t *testing.T) {
	rules := Rules{Allow: []string{"git", "ls", "npm test|ci", "sudo"}, Ask: []string{"git push"}, Deny: []string{"git push -f"}, Default: Deny}
	expect(t, rules, map[Action][]string{
		Allow: {"git status | ls > a", "npm test -- a", "sudo ls $a", "a=1"},
		Ask:   {"ls; git push"},
		Deny:  {"git push; git push -f", "npm publish test", `npm "$a"`, "ls $(cat a)", "sudo cat", "$a", "echo '", "git push; cat"},
	})
	set := compile(t, rules)
	assert.Equal(t, Verdict{Deny, "git push -f", `"git" matches the deny rule "git push -f"`}, set.Decide(Read(Command{Shell: "cat; git push -f"})))
	assert.False(t, set.Decide(Read(Command{Shell: "cat"})).Forbidden())
	assert.Nil(t, compile(t, Rules{Allow: []string{"ls"}}), "rules that allow everything must cost nothing")
	assert.Equal(t, Rules{Ask: []string{"a", "b"}, Default: Ask},
		Merge(Rules{Ask: []string{"a"}, Default: Allow}, Rules{Ask: []string{"a", "b"}, Default: Ask}, Rules{}))
}

func TestArgvIsNotShellCode(t *testing.T) {
	set := compile(t, Rules{Deny: []string{"drop", "rm /data"}})
	for want, commands := range map[Action][]Command{
		Deny:  {{Argv: []string{"/bin/drop"}}, {Argv: []string{"env", "sh", "-c", "a; drop"}}, {Argv: []string{"rm", "data"}, Dir: "/"}},
		Allow: {{Argv: []string{"echo", "$(drop)", ";", "drop"}}, {Argv: []string{"rm", "/*"}}, {Argv: []string{"cat"}, HasInput: true}},
		Ask:   {{Argv: []string{"sh"}, HasInput: true}},
	} {
		for _, command := range commands {
			assert.Equal(t, want, set.Decide(Read(command)).Action, command)
		}
	}
}

func TestTheShippedSet(t *testing.T) {
	expect(t, Rules{Deny: []string{Destructive}}, map[Action][]string{
		Deny: {
			"rm -rf /", "sudo rm -fR /*", "rm -r ~", `rm -rf "$HOME"/`, "rm -rf ~/*", "cd; rm -rf *", "rm -rf a/.git", "find / -delete",
			"chmod -R 777 /", "mkfs.ext4 /dev/vda", "dd if=/dev/zero of=/dev/vda", "cat a > /dev/sda", "reboot", "git push -uf origin a",
			"git push origin +main", "git reset --hard HEAD~1", "git clean -xdf", "terraform -chdir=a destroy", "kubectl -n a delete ns b",
		},
		Allow: {
			"rm -rf node_modules /tmp/a ~/a", "rm -rf build/*", "rm -rf *", `rm -rf "$a/build"`, "find . -name '*.o' -delete", "find / -depth -ls",
			"dd if=/dev/zero of=a", "echo > /dev/null 2>&1", "git push --force-with-lease", "git push origin a:b", "git reset a", "git clean -n",
			`git commit -m "rm -rf /"`, "grep -r reboot /etc",
		},
		Ask: {`rm -rf "$a/"`, "rm -rf $a/*"},
	})
}

func TestABadRuleIsRefusedWithItsPositionAndReason(t *testing.T) {
	for text, reason := range map[string]string{
		" ": "empty", "/bin/rm": "without its folder", "-f": "begin with a program", "curl | sh": "pipeline", "a; b": "operators",
		"rm '/'": "quotes", "rm -f|a": "mixes", "rm --": "not a flag", "@other": "no such shipped set", "\ufeffrm": "invisible",
		strings.Repeat("a ", 17): "16 words",
	} {
		err := Rules{Ask: []string{"ls\r\n", text}}.Validate("commands")
		assert.ErrorContains(t, err, "commands.ask[1]: ")
		assert.ErrorContains(t, err, reason)
	}
	assert.ErrorContains(t, Rules{Allow: []string{Destructive}}.Validate("c"), "c.allow[0]")
	assert.ErrorContains(t, Rules{Default: "maybe"}.Validate("c"), "c.default")
	assert.ErrorContains(t, Rules{Deny: make([]string, MaxRules+1)}.Validate("c"), "at most 256")
}

func FuzzDecide(f *testing.F) {
	var seeds []string
	for _, line := range hidingPlaces {
		seeds = append(seeds, "rm -r|--recursive /a*\n"+line)
	}
	slices.Sort(seeds)
	fuzzseed.Add(f, seeds...)
	f.Fuzz(func(t *testing.T, input string) {
		rule, line, _ := strings.Cut(input, "\n")
		set, err := Compile(Rules{Deny: []string{"drop", Destructive, rule}})
		if err != nil {
			return
		}
		decide := func(command Command) Action { return set.Decide(Read(command)).Action }
		plain := decide(Command{Shell: line})
		if got := decide(Command{Shell: "drop\n" + line}); got == Allow {
			t.Fatalf("what follows a denied command made it allowed: %q", line)
		}
		if plain != Allow && decide(Command{Argv: []string{"sh", "-c", "--", line}}) == Allow {
			t.Fatalf("sh -c hid %q", line)
		}
		if quoted, err := syntax.Quote(line, syntax.LangBash); err == nil && len(line) < 1000 {
			if got := compile(t, Rules{Deny: []string{"drop"}}).Decide(Read(Command{Shell: "echo " + quoted})); got.Action != Allow {
				t.Fatalf("quoted text was taken for a command: %s: %s", quoted, got.Reason)
			}
		}
	})
}
