package dockerfile

import (
	"context"
	"path"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

var testImages = map[string]v1.Config{
	"base":    {User: "user", WorkingDir: "/home/user", Env: []string{"PATH=/bin", "LANG=C"}, Cmd: []string{"bash"}},
	"other":   {},
	"trigger": {OnBuild: []string{"RUN true"}},
}

func resolveTestImage(_ context.Context, reference string) (imagestore.Image, error) {
	config, found := testImages[reference]
	if !found {
		return imagestore.Image{}, problem.New(problem.NotFound, "there is no image %s", reference)
	}
	return imagestore.Image{Config: config}, nil
}

func planText(t *testing.T, text string, args map[string]string, target string) (*planner, *plan, error) {
	parsed, err := parse([]byte(text), args, target)
	if err != nil {
		return nil, nil, err
	}
	planning := newPlanner(parsed, resolveTestImage)
	planned, err := planning.planStage(t.Context(), parsed.target)
	return planning, planned, err
}

func mustPlan(t *testing.T, text string, args map[string]string) *plan {
	t.Helper()
	_, planned, err := planText(t, text, args, "")
	require.NoError(t, err)
	return planned
}

func actionAt[Action any](t *testing.T, planned *plan, index int) Action {
	t.Helper()
	found, ok := planned.steps[index].action.(Action)
	require.True(t, ok, "step %d is a %T", index, planned.steps[index].action)
	return found
}

func TestCheckNamesTheLine(t *testing.T) {
	for instruction, want := range map[string]string{
		"FORM base":                      "unknown instruction: FORM",
		"ONBUILD RUN true":               "ONBUILD is not supported",
		"ADD https://example.com/a /a":   "ADD from a URL",
		"ADD git@example.com:a/b.git /a": "ADD from a URL",
		"COPY --parents a/b /c/":         "--parents is not supported",
		"COPY --chmod=u+x a /a":          "octal",
		"COPY --form=x a /a":             "unknown flag",
		"COPY --from=later a /a\nFROM base AS later\nFROM first": `no stage "later" before`,
		"COPY --from=0 a /a":                `no stage "0" before`,
		"COPY --from=$X a /a":               "cannot hold a variable",
		"COPY a":                            "at least two arguments",
		"RUN":                               "no command",
		"RUN []":                            "no command",
		"RUN --network=none true":           "--network is not supported",
		"RUN --security=insecure true":      "--security is not supported",
		"RUN --mount=type=secret,id=a true": "type=secret is not supported",
		"RUN --mount=type=ssh true":         "type=ssh is not supported",
		"RUN --mount=type=cache true":       "needs a target",
		"RUN --mount=type=cache,target=/a,from=x true":  "only for a mount of the type bind",
		"RUN --mount=type=tmpfs,target=/a,size=1m true": "size is not supported",
		"RUN <<END\ntrue\nEND ":                         "no space around it",
		"RUN echo caf\xe9":                              "not UTF-8",
		"RUN echo \x00":                                 "NUL",
		"RUN " + strings.Repeat("x", 70_000):            "split it",
		"SHELL bash":                                    "JSON",
		"FROM --platform=windows/amd64 base":            "platform",
		"FROM $UNSET":                                   "is empty",
		"FROM base AS First":                            "also named",
	} {
		err := Check([]byte("FROM base AS first\n# caf\xe9\nRUN true \\\n  && true\n"+instruction+"\n"), nil, "")
		assert.ErrorContains(t, err, "line 5 of the Dockerfile: ", "%.50s", instruction)
		assert.ErrorContains(t, err, want, "%.50s", instruction)
		assert.True(t, problem.Is(err, problem.InvalidRequest), "%.50s", instruction)
	}
	for text, want := range map[string]string{
		"":                    "no instructions",
		"ARG a":               "has no FROM",
		"RUN true\nFROM base": "line 1 of the Dockerfile: only ARG",
		"# syntax=example.com/own/frontend\nFROM base":       "line 1 of the Dockerfile: the syntax",
		"FROM base\n" + strings.Repeat("RUN true\n", 10_001): "10000 lines",
	} {
		assert.ErrorContains(t, Check([]byte(text), nil, ""), want)
	}
	assert.ErrorContains(t, Check([]byte("FROM base"), nil, "missing"), `no stage "missing"`)
	assert.NoError(t, Check([]byte("# syntax=docker/dockerfile:1\nFROM --platform=$BUILDPLATFORM base\nRUN --network=default true"), nil, ""))
}

func TestThePlanNamesTheLine(t *testing.T) {
	for instruction, want := range map[string]string{
		"FROM missing":                                            "no image missing",
		"FROM trigger":                                            "ONBUILD",
		"COPY --from=missing a /a":                                "no image missing",
		"EXPOSE http":                                             "not a port",
		"ENV a=${UNSET:?needed}":                                  "needed",
		"COPY --chmod=$WORD a /a":                                 "octal",
		"ADD ${WORD}://example.com/a /a":                          "ADD from a URL",
		"RUN --mount=type=$WORD true":                             "type=ssh",
		"RUN --mount=type=tmpfs,dst=/ true":                       "cannot have /",
		"ENV b=" + strings.Repeat("$LONG", 10_000):                "grow too long",
		"ENV b=${LONG//?/${LONG//?/${LONG//?/$LONG}}}":            "grow too long",
		"ENV b=" + strings.Repeat("$LONG", 100) + " c=$LONG$LONG": "grow too long",
	} {
		_, _, err := planText(t, "FROM base\nENV WORD=ssh LONG="+strings.Repeat("x", 2000)+"\n"+instruction, nil, "")
		assert.ErrorContains(t, err, "line 3 of the Dockerfile: ", "%.50s", instruction)
		assert.ErrorContains(t, err, want, "%.50s", instruction)
	}
}

func TestArgsHaveDockersScopes(t *testing.T) {
	planned := mustPlan(t, `ARG IMAGE=other GLOBAL=global HIDDEN=hidden
FROM $IMAGE AS parent
ARG INHERITED=inherited
FROM parent
ENV early=[$GLOBAL]
ARG GLOBAL TARGETPLATFORM UNSET GIVEN=default OWN=$GLOBAL-own
ENV late=[$GLOBAL] PATH=/new:$PATH same=$late
RUN true`, map[string]string{"IMAGE": "base", "GIVEN": "given", "UNDECLARED": "x"})
	assert.Equal(t, map[string]string{
		"GLOBAL": "global", "INHERITED": "inherited", "TARGETPLATFORM": platform, "GIVEN": "given", "OWN": "global-own",
		"LANG": "C", "PATH": "/new:/bin", "early": "[]", "late": "[global]", "same": "",
	}, actionAt[*run](t, planned, 0).Env)
	assert.Equal(t, []string{"LANG=C", "PATH=/new:/bin", "early=[]", "late=[global]", "same="}, planned.config.Env)
}

func TestOfAnArgAndAnEnvTheLaterHolds(t *testing.T) {
	planned := mustPlan(t, "FROM base\nARG LANG=arg EARLY=arg PATH\nENV EARLY=env COPIED=$LANG\nRUN true", nil)
	assert.Equal(t, map[string]string{"LANG": "arg", "EARLY": "env", "COPIED": "arg", "PATH": "/bin"}, actionAt[*run](t, planned, 0).Env)
	assert.Equal(t, []string{"COPIED=arg", "EARLY=env", "LANG=C", "PATH=/bin"}, planned.config.Env)
}

func TestOnlyNeededStagesArePlanned(t *testing.T) {
	const text = `FROM base AS base
RUN one
FROM missing AS unused
ONBUILD RUN unsupported
FROM other AS tools
RUN two
FROM BASE AS wanted
COPY --from=2 a b
FROM missing`
	planning, _, err := planText(t, text, nil, "Wanted")
	require.NoError(t, err)
	var titles []string
	for _, planned := range planning.order {
		for _, next := range planned.steps {
			titles = append(titles, next.title)
		}
	}
	assert.Equal(t, []string{"RUN one", "RUN two", "COPY --from=2 a b"}, titles)
}

func TestTheFormsOfRun(t *testing.T) {
	planned := mustPlan(t, "FROM scratch\nRUN echo $A \\\n  b\nRUN [\"echo\", \"$A\"]\n"+
		"SHELL [\"bash\", \"-ec\"]\nUSER 7\nWORKDIR a\nWORKDIR ../b/c\n"+
		"RUN <<-END\n\tone\n\ttwo\nEND\nRUN cat <<A >a && cat <<'B' >b\n1\nA\n2\nB\nRUN <<END\n#!/usr/bin/python3\npass\nEND\n", nil)
	first, last := actionAt[*run](t, planned, 0), actionAt[*run](t, planned, 6)
	assert.Equal(t, &run{Argv: []string{"/bin/sh", "-c", "echo $A   b"}, Env: map[string]string{"PATH": defaultPath}, User: "root", Dir: "/"}, first)
	assert.Equal(t, []string{"echo", "$A"}, actionAt[*run](t, planned, 1).Argv)
	assert.Equal(t, &makeFolder{Path: "/b/c", Owner: "7"}, planned.steps[3].action)
	assert.Equal(t, []string{"bash", "-ec", "one\ntwo\n"}, actionAt[*run](t, planned, 4).Argv)
	assert.Equal(t, "cat <<A >a && cat <<'B' >b\n1\nA\n2\nB", actionAt[*run](t, planned, 5).Argv[2])
	assert.Equal(t, []string{scriptDir + "/heredoc", "#!/usr/bin/python3\npass\n", "7", "/b/c"}, []string{last.Argv[2], last.Script.Content, last.User, last.Dir})
}

func TestCopysDestinationAndHeredocs(t *testing.T) {
	planned := mustPlan(t, "FROM base\nARG A=1\nCOPY --chown=5 --chmod=0640 a .\nCOPY a /b.\nCOPY <<ONE <<'TWO' ../c/\n\"$A\"\nONE\n$A\nTWO\n", nil)
	first, second, third := actionAt[*copyFiles](t, planned, 0), actionAt[*copyFiles](t, planned, 1), actionAt[*copyFiles](t, planned, 2)
	assert.Equal(t, []any{"/home/user", true, "5:5", uint64(0o640)}, []any{first.Path, first.IsFolder, first.Owner, *first.Mode})
	assert.Equal(t, []any{"/b.", false, "/home/c", true}, []any{second.Path, second.IsFolder, third.Path, third.IsFolder})
	assert.Equal(t, []inlineFile{{"ONE", "\"1\"\n"}, {"TWO", "$A\n"}}, third.Heredocs)
}

func TestMetadataReachesTheConfiguration(t *testing.T) {
	planned := mustPlan(t, `FROM base
ARG PORTS="80 53/UDP"
LABEL a="b c"
MAINTAINER team
EXPOSE $PORTS 8000-8001
VOLUME /data
STOPSIGNAL SIGINT
HEALTHCHECK --retries=2 CMD true
ENTRYPOINT serve it`, nil)
	assert.Equal(t, v1.Config{
		User: "user", WorkingDir: "/home/user", Env: []string{"LANG=C", "PATH=/bin"}, Entrypoint: []string{"/bin/sh", "-c", "serve it"},
		Labels: map[string]string{"a": "b c", "maintainer": "team"}, Volumes: map[string]struct{}{"/data": {}}, StopSignal: "SIGINT",
		ExposedPorts: map[string]struct{}{"80/tcp": {}, "53/udp": {}, "8000/tcp": {}, "8001/tcp": {}},
		Healthcheck:  &v1.HealthConfig{Test: []string{"CMD-SHELL", "true"}, Retries: 2},
	}, planned.config)
	assert.Equal(t, []string{"a"}, mustPlan(t, "FROM base\nCMD [\"a\"]\nENTRYPOINT [\"b\"]", nil).config.Cmd)
}

const sample = `# A comment.
FROM base AS one
ARG A=é
RUN echo $A \
  && true
COPY <<END /file
line
END
RUN <<END
#!/bin/sh
true
END
`

func asUTF16(text string, bigEndian bool) string {
	var saved []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		saved = append(saved, byte(unit), byte(unit>>8))
	}
	return string(saved)
}

func TestHowAFileWasSavedMakesNoDifference(t *testing.T) {
	want := mustPlan(t, sample, nil).steps
	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	for name, saved := range map[string]string{
		"CRLF": windows, "CR": strings.ReplaceAll(sample, "\n", "\r"), "BOM": "\uFEFF" + windows, "no last newline": strings.TrimSpace(sample),
		"lower case": strings.NewReplacer("FROM", "from", " AS", " as", "ARG", "arg", "RUN", "run", "COPY", "Copy").Replace(sample),
		"UTF-16LE":   asUTF16("\uFEFF"+windows, false), "UTF-16BE": asUTF16("\uFEFF"+windows, true),
		"UTF-16LE with no mark": asUTF16(windows, false), "UTF-16BE with no mark": asUTF16(windows, true),
	} {
		assert.Equal(t, want, mustPlan(t, saved, nil).steps, name)
	}
}

// A Dockerfile is refused with a problem, or gives a bounded plan whose stages and sources come in order.
func FuzzPlan(f *testing.F) {
	fuzzseed.Add(f, sample, asUTF16(sample, false), "FROM base\nCOPY <<A <<-B /c/\n$x\nA\n\ty\nB\nRUN <<C\n#!/bin/sh\nC\nWORKDIR ../w",
		"#escape=`\nARG a=b\nFROM base\nRUN --mount=type=cache,target=${a//b/c} x\nEXPOSE 1-2/udp\nFROM other\nADD --chmod=7 a b\nCOPY --from=0 a b")
	f.Fuzz(func(t *testing.T, text string) {
		planning, _, err := planText(t, text, nil, "")
		if err != nil {
			_, shown := problem.As(err)
			require.True(t, shown, "%v", err)
			return
		}
		require.LessOrEqual(t, planning.steps, maxSteps)
		for i, planned := range planning.order {
			earlier := append(planning.order[:i:i], nil)
			require.True(t, slices.Contains(earlier, planned.parent))
			for _, next := range planned.steps {
				require.Positive(t, next.line)
				for _, files := range next.action.sources() {
					require.True(t, slices.Contains(earlier, files.from))
				}
				if copied, ok := next.action.(*copyFiles); ok {
					require.Equal(t, path.Join("/", copied.Path), copied.Path)
				}
			}
		}
	})
}
