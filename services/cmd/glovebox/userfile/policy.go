package userfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	stringOrComment = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|//.*|/\*(?s:.*?)\*/`)
	syntaxError     = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// unquoted is an entry that YAML takes for syntax of its own.
	unquoted = regexp.MustCompile(`^[^#"']*(?:[-:][ \t]|[\[,])[ \t]*[*@]`)
)

// ReadPolicy reads YAML or JSON into one of the SDK's types. It refuses what that would silently drop.
func ReadPolicy[Document any](path string) (document Document, _ *Source, _ error) {
	source := newSource(path)
	text, err := source.read()
	if err != nil {
		return document, nil, err
	}
	text = asYAML(path, text)
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var root yaml.Node
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) || err == nil && isNull(root.Content[0]) {
		return document, nil, source.errorf(1, "the file is empty; write {} for a policy that says nothing")
	} else if err != nil {
		return document, nil, source.explainSyntax(text, err)
	}
	for {
		var further yaml.Node
		switch err := decoder.Decode(&further); {
		case errors.Is(err, io.EOF):
			err = source.fill(reflect.ValueOf(&document).Elem(), root.Content[0], "")
			return document, source, err
		case err != nil:
			return document, nil, source.explainSyntax(text, err)
		case !isNull(further.Content[0]):
			return document, nil, source.errorf(further.Line, "a second document begins here; keep one in a file")
		}
	}
}

// asYAML rewrites, line for line, what YAML does not share with a JSON file: comments, which to it are parts of paths,
// escapes of surrogate pairs, and characters in strings that it would refuse or take for the end of a line.
func asYAML(path, text string) string {
	blanked := stringOrComment.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return strings.Repeat("\n", strings.Count(match, "\n"))
	})
	if !strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".json") && !json.Valid([]byte(blanked)) {
		return text
	}
	return strings.ReplaceAll(stringOrComment.ReplaceAllStringFunc(blanked, func(match string) string {
		var value string
		if json.Unmarshal([]byte(match), &value) != nil {
			return match
		}
		return strconv.QuoteToASCII(value) // YAML has each of these escapes.
	}), "\t", " ")
}

func (s *Source) explainSyntax(text string, err error) error {
	line, message := 1, err.Error()
	if match := syntaxError.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	// The parser gives no line for an unknown anchor, or for the first line.
	for i, written := range strings.Split(text, "\n") {
		switch {
		case line != 0 && line != i+1:
		case unquoted.MatchString(written):
			return s.errorf(i+1, "%s; put quotes around an entry that begins with * or @", message)
		case strings.HasPrefix(strings.TrimLeft(written, " "), "\t"), strings.Contains(written, "\u00a0"):
			return s.errorf(i+1, "YAML needs plain spaces here, and not a tab or a no-break space")
		case strings.HasPrefix(written, "```"):
			return s.errorf(i+1, "this is a fence of Markdown; remove it")
		}
	}
	return s.errorf(max(line, 1), "this is not YAML or JSON: %s", message)
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// fill sets into, which is at the given position, from node.
func (s *Source) fill(into reflect.Value, node *yaml.Node, at string) error {
	if s.lines[at] == 0 {
		s.lines[at] = node.Line
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return s.fill(into.Elem(), node, at)
	case reflect.Struct:
		// A rule or a secret has a short form, which is its first field.
		if _, short := into.Addr().Interface().(json.Unmarshaler); short && node.Kind == yaml.ScalarNode {
			return s.fill(into.Field(0), node, at)
		}
		return s.fillFields(into, node, at)
	case reflect.Slice:
		// A list whose entries are all commented out is empty, which is not the same as left out.
		if node.Kind != yaml.SequenceNode && !isNull(node) {
			return s.errorf(node.Line, "%s must be a list, such as [a, b]", shown(at))
		}
		into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
		for i, item := range node.Content {
			if err := s.fill(into.Index(i), item, at+"."+strconv.Itoa(i)); err != nil {
				return err
			}
		}
		return nil
	default:
		return s.fillScalar(into, node, at)
	}
}

func (s *Source) fillFields(into reflect.Value, node *yaml.Node, at string) error {
	var known []string
	for field := range into.Type().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		known = append(known, name)
	}
	if node.Kind != yaml.MappingNode && !isNull(node) {
		return s.errorf(node.Line, "%s must have fields, of %s", shown(at), strings.Join(known, ", "))
	}
	for entry := range slices.Chunk(node.Content, 2) {
		key, value := entry[0], entry[1]
		index, below := slices.Index(known, key.Value), strings.TrimPrefix(at+"."+key.Value, ".")
		switch {
		case index < 0:
			return s.errorf(key.Line, "unknown field %q; %s takes %s", key.Value, shown(at), strings.Join(known, ", "))
		case s.lines[below] > 0:
			return s.errorf(key.Line, "%s is already given on line %d; join the two", shown(below), s.lines[below])
		}
		s.lines[below] = key.Line
		if err := s.fill(into.Field(index), value, below); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) fillScalar(into reflect.Value, node *yaml.Node, at string) error {
	if node.Kind != yaml.ScalarNode || isNull(node) || node.Value == "" {
		return s.errorf(node.Line, "%s needs one value; put quotes around one that holds a colon or a bracket", shown(at))
	}
	if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		return s.errorf(node.Line, "%s begins with !, which YAML would drop; put quotes around it", shown(at))
	}
	switch into.Kind() {
	case reflect.String:
		into.SetString(node.Value)
		if strings.Contains(at, "profiles.") || strings.HasPrefix(at, "secrets.") {
			s.names[node.Value] = node.Line
		}
	case reflect.Bool:
		word := strings.ToLower(node.Value)
		truth := slices.Contains([]string{"true", "yes", "on"}, word)
		if !truth && !slices.Contains([]string{"false", "no", "off"}, word) {
			return s.errorf(node.Line, "%s is %q; write true or false", shown(at), node.Value)
		}
		into.SetBool(truth)
	default:
		// Every number in a policy is a limit, and a request would leave 0 out, which means none.
		number, err := strconv.ParseInt(strings.TrimSuffix(node.Value, ".0"), 10, into.Type().Bits())
		if err != nil || number < 1 {
			return s.errorf(node.Line, "%s is %q; write a whole number from 1, or leave it out for no limit", shown(at), node.Value)
		}
		into.SetInt(number)
	}
	return nil
}

// shown writes a position as the API does.
func shown(at string) string {
	if at == "" {
		return "the file"
	}
	var text string
	for step := range strings.SplitSeq(at, ".") {
		if index, err := strconv.Atoi(step); err == nil {
			text += fmt.Sprintf("[%d]", index)
		} else {
			text += "." + step
		}
	}
	return text[1:]
}
