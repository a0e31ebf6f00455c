package userfile

import (
	"regexp"
	"strings"
)

var (
	assignment = regexp.MustCompile(`^(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=`)
	// quoted is a value in one pair of quotes. It may span lines.
	quoted   = regexp.MustCompile(`^(?:'[^']*'|"(?:[^"\\]|\\(?s:.))*")`)
	comment  = regexp.MustCompile(`[ \t]#.*`)
	unescape = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`, `\$`, "$", "\\`", "`", "\\\n", "")
)

// ReadEnv reads lines of NAME=value. Nothing is expanded, the last of a name wins, and no error shows a value.
func ReadEnv(path string) (map[string]string, *Source, error) {
	source := newSource(path)
	text, err := source.read()
	if err != nil {
		return nil, nil, err
	}
	variables := map[string]string{}
	for line := 1; text != ""; line++ {
		text = strings.TrimLeft(text, " \t\u00a0\ufeff")
		if text == "" || text[0] == '\n' || text[0] == '#' {
			_, text, _ = strings.Cut(text, "\n")
			continue
		}
		match := assignment.FindStringSubmatch(text)
		if match == nil {
			return nil, nil, source.errorf(line, "write NAME=value, with a name of letters, digits and _, or begin a comment with #")
		}
		name := match[1]
		source.lines["env."+name] = line
		text = text[len(match[0]):]

		trimmed := strings.TrimLeft(text, " \t")
		var rest string
		switch value := quoted.FindString(trimmed); {
		case value != "":
			rest, text, _ = strings.Cut(trimmed[len(value):], "\n")
			if rest = strings.TrimSpace(rest); rest != "" && rest[0] != '#' {
				return nil, nil, source.errorf(line, "the value of %s goes on after its closing quote; put the whole of it in one pair of quotes", name)
			}
			if variables[name] = value[1 : len(value)-1]; value[0] == '"' {
				variables[name] = unescape.Replace(variables[name])
			}
			line += strings.Count(value, "\n")
		case strings.IndexAny(trimmed, `"'`) == 0:
			return nil, nil, source.errorf(line, "the value of %s has no closing quote", name)
		case strings.IndexAny(trimmed, "“”„‘’") == 0:
			return nil, nil, source.errorf(line, "the value of %s begins with a curly quote; use a straight one", name)
		default:
			rest, text, _ = strings.Cut(text, "\n")
			variables[name] = strings.TrimSpace(comment.ReplaceAllString(rest, ""))
		}
	}
	return variables, source, nil
}
