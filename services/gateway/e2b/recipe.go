package e2b

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	imagename "github.com/google/go-containerregistry/pkg/name"

	"github.com/glovebox/glovebox/services/gateway/api"
)

// The steps that clients know by name. The others count from 1.
const (
	firstStep = "base"
	lastStep  = "finalize"
)

const readyTimeoutSeconds = 600

//go:embed provision.sh
var provisionScript string

var (
	// ownImages are E2B's, and the templates that stand in for them.
	ownImages = map[string]string{"e2bdev/base": "base", "e2bdev/code-interpreter": codeTemplate}

	wordPattern     = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:/@+\[\]-]*$`)
	variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	modePattern     = regexp.MustCompile(`^[0-7]{1,5}$`)

	// literally escapes a Dockerfile's word. expanding leaves it its variables, and suits a shell too.
	literally = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`)
	expanding = strings.NewReplacer(`\$`, `\$`, `\`, `\\`, `"`, `\"`, `$(`, `\$(`)
)

// recipe is a template as E2B's clients describe it.
type recipe struct {
	FromImage    string `json:"fromImage"`
	FromTemplate string `json:"fromTemplate"`
	Registry     *struct {
		Type               string `json:"type"`
		Username           string `json:"username"`
		Password           string `json:"password"`
		ServiceAccountJSON string `json:"serviceAccountJson"`
		AWSKeyID           string `json:"awsAccessKeyId"`
		AWSKey             string `json:"awsSecretAccessKey"`
		AWSRegion          string `json:"awsRegion"`
	} `json:"fromImageRegistry"`
	Force    bool   `json:"force"`
	Steps    []step `json:"steps"`
	StartCmd string `json:"startCmd"`
	ReadyCmd string `json:"readyCmd"`
}

type step struct {
	Type      string   `json:"type"`
	Args      []string `json:"args"`
	FilesHash string   `json:"filesHash"`
	Force     bool     `json:"force"`
	// These are the client's own notes on how it uploaded.
	ForceUpload     bool `json:"forceUpload"`
	ResolveSymlinks bool `json:"resolveSymlinks"`
	Gzip            bool `json:"gzip"`
}

func (s step) arg(i int) string {
	if i < len(s.Args) {
		return s.Args[i]
	}
	return ""
}

// dockerfile is a recipe on its way to becoming one.
type dockerfile struct {
	text strings.Builder
	// step is the one being translated, and lineSteps has that of each line.
	step      string
	lineSteps []string
	user      string
	args      map[string]string
	// exports give the start command the variables of the build.
	exports strings.Builder
}

func (d *dockerfile) add(format string, args ...any) {
	fmt.Fprintf(&d.text, format+"\n", args...)
	d.lineSteps = append(d.lineSteps, d.step)
}

func jsonList(words ...string) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(words) // Strings can always be encoded.
	return strings.TrimSpace(encoded.String())
}

// addRecipe fills in the request for a native build, and returns the step of each line of its Dockerfile.
func (c *call) addRecipe(body object, asked recipe, buildID string) ([]string, error) {
	d, uploads := &dockerfile{step: firstStep, args: map[string]string{}}, map[string]string{}
	if err := c.addBase(body, d, asked); err != nil {
		return nil, err
	}
	for i, next := range asked.Steps {
		if d.step = strconv.Itoa(i + 1); next.Force {
			d.add("ARG E2B_UNCACHED=%s", buildID) // No earlier build had this variable, so nothing after it is cached.
		}
		if err := d.addStep(next); err != nil {
			return nil, invalid("step %s (%.20s): %s", d.step, next.Type, err)
		}
		if next.Type != "COPY" {
			continue
		}
		files, err := c.findFiles(next.FilesHash)
		if uploads[next.FilesHash] = files.ID; files.ID == "" {
			return nil, cmp.Or(err, invalid("step %s (COPY): its files have not been uploaded", d.step))
		}
	}
	body["dockerfile"], body["args"], body["context_folders"], body["no_cache"] = d.text.String(), d.args, uploads, asked.Force
	if asked.StartCmd != "" {
		body["start_command"] = d.exports.String() + asked.StartCmd
	}
	if asked.ReadyCmd != "" {
		body["ready_command"], body["ready_timeout_seconds"] = d.exports.String()+asked.ReadyCmd, readyTimeoutSeconds
	}
	return d.lineSteps, nil
}

// standInFor returns the template for one of E2B's own images, however its reference is spelled, or else "".
func standInFor(image string) string {
	reference, err := imagename.ParseReference(image)
	if err != nil || reference.Context().RegistryStr() != imagename.DefaultRegistry {
		return ""
	}
	return ownImages[reference.Context().RepositoryStr()]
}

func (c *call) addBase(body object, d *dockerfile, asked recipe) error {
	if (asked.FromImage == "") == (asked.FromTemplate == "") {
		return invalid("give exactly one of fromImage and fromTemplate")
	}
	if name := cmp.Or(asked.FromTemplate, standInFor(asked.FromImage)); name != "" {
		// By its number it can mean nothing else, such as an image in a registry.
		named := parseReference(name)
		base, err := c.taggedBuild(named)
		if err != nil {
			return err
		}
		_, config, err := c.Ops.GetTemplateVersion(c.ctx(), c.Who, named.templateName(), int(base.row.Number))
		if d.user = cmp.Or(config.Config.User, "root"); err == nil && !wordPattern.MatchString(d.user) {
			return invalid("the template %s has a user that no step can name", named.name)
		}
		d.add("FROM %s@%d", named.templateName(), base.row.Number)
		return err
	}
	if !wordPattern.MatchString(asked.FromImage) {
		return invalid("fromImage (%.200q) is not the name of an image", asked.FromImage)
	}
	if registry := asked.Registry; registry != nil {
		credential := api.RegistryCredential{Username: registry.Username, Password: registry.Password}
		if registry.Type == "gcp" {
			credential.Username, credential.Password = "_json_key", registry.ServiceAccountJSON
		} else if registry.Type != "registry" {
			return unsupported("registries of the type %.40q, but takes their user name and password", registry.Type)
		}
		if host, _, qualified := strings.Cut(asked.FromImage, "/"); qualified && (strings.ContainsAny(host, ".:") || host == "localhost") {
			credential.Registry = host
		}
		body["credentials"] = []api.RegistryCredential{credential}
	}
	d.user = "user"
	d.add("FROM %s", asked.FromImage)
	d.add("USER 0")
	d.add("RUN %s", jsonList("/bin/sh", "-c", provisionScript))
	d.add("USER user")
	d.add("WORKDIR /home/user")
	return nil
}

func (d *dockerfile) addStep(s step) error {
	if len(s.Args) == 0 || s.Args[0] == "" {
		return invalid("it has no arguments")
	}
	switch s.Type {
	case "RUN":
		before := d.user
		err := d.setUser(cmp.Or(s.arg(1), before))
		d.add("RUN %s", jsonList("/bin/bash", "-c", s.arg(0)))
		return cmp.Or(err, d.setUser(before))
	case "COPY":
		return d.addCopy(s)
	case "ENV":
		return d.addVariables(s.Args)
	case "USER":
		return d.setUser(s.arg(0))
	case "WORKDIR":
		if strings.ContainsAny(s.arg(0), "\r\n") {
			return invalid("the path holds a line break")
		}
		d.add(`WORKDIR "%s"`, expanding.Replace(s.arg(0)))
		return nil
	default:
		return unsupported("this type of step")
	}
}

func (d *dockerfile) setUser(user string) error {
	if !wordPattern.MatchString(user) {
		return invalid("%.100q is not the name of a user", user)
	} else if user != d.user {
		d.user = user
		d.add("USER %s", user)
	}
	return nil
}

// addCopy copies from the context's folder that is named after the files' hash.
func (d *dockerfile) addCopy(s step) error {
	source, destination, owner := path.Join("/", s.arg(0)), s.arg(1), cmp.Or(s.arg(2), d.user)
	if wild := strings.IndexAny(source, "*?[{"); wild >= 0 {
		// The client has uploaded only what matches, so all of the folder before the wildcard is wanted.
		source = source[:strings.LastIndexByte(source[:wild], '/')+1]
	}
	flags := "--chown=" + owner
	if mode := s.arg(3); modePattern.MatchString(mode) {
		flags += " --chmod=" + mode
	} else if mode != "" {
		return invalid("the mode %.20q is not octal", mode)
	}
	if destination == "" || !wordPattern.MatchString(owner) {
		return invalid("it needs a source, a destination and a valid owner")
	}
	d.add("COPY %s %s", flags, jsonList(`"`+literally.Replace(s.FilesHash+source)+`"`, `"`+expanding.Replace(destination)+`"`))
	return nil
}

// addVariables uses ARG, since in E2B they hold for the build and the start command, and not for later commands.
func (d *dockerfile) addVariables(pairs []string) error {
	if len(pairs)%2 != 0 {
		return invalid("it takes names and values in turn")
	}
	for i := 0; i < len(pairs); i += 2 {
		name, value := pairs[i], expanding.Replace(pairs[i+1])
		if !variablePattern.MatchString(name) {
			return invalid("%.100q is not the name of a variable", name)
		}
		fmt.Fprintf(&d.exports, "export %s=\"%s\"\n", name, strings.ReplaceAll(value, "`", "\\`"))
		// A Dockerfile has no way to write these, so arguments bring them in.
		for character, argument := range map[string]string{"\n": "E2B_LF", "\r": "E2B_CR"} {
			if strings.Contains(value, character) {
				value, d.args[argument] = strings.ReplaceAll(value, character, "${"+argument+"}"), character
			}
		}
		for _, argument := range []string{"E2B_LF", "E2B_CR"} {
			if strings.Contains(value, argument) {
				d.add("ARG %s", argument)
			}
		}
		d.add(`ARG %s="%s"`, name, value)
	}
	return nil
}
