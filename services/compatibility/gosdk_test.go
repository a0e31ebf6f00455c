package compatibility

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(t *testing.T, pattern string) (files []*ast.File) {
	for _, name := range glob(t, pattern) {
		if !strings.HasSuffix(name, "_test.go") {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			files = append(files, file)
		}
	}
	return files
}

func goSDKNames(t *testing.T) (names []string) {
	for _, file := range parse(t, "sdk/go/*.go") {
		names = append(names, exportsOf(file)...)
	}
	return names
}

// exportsOf lists a file's exported names with their types. Names of parameters are no part of those.
func exportsOf(file *ast.File) (names []string) {
	add := func(name string, kind ast.Expr) {
		if kind != nil {
			name += " " + types.ExprString(kind)
		}
		if token.IsExported(name) {
			names = append(names, "go "+name)
		}
	}
	ast.FileExports(file)
	for node := range ast.Preorder(file) {
		if function, ok := node.(*ast.FuncType); ok {
			unname(function.Params)
			unname(function.Results)
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			owner := ""
			if node.Recv != nil {
				owner = strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*") + "."
			}
			add(owner+node.Name.Name, node.Type)
		case *ast.ValueSpec:
			for _, name := range node.Names {
				add(name.Name, node.Type)
			}
		case *ast.TypeSpec:
			structure, ok := node.Type.(*ast.StructType)
			if !ok {
				add(node.Name.Name, node.Type)
				break
			}
			add(node.Name.Name, nil)
			for _, field := range structure.Fields.List {
				if field.Names == nil {
					add(node.Name.Name+" embeds", field.Type)
				}
				for _, name := range field.Names {
					add(node.Name.Name+"."+name.Name, field.Type)
				}
			}
		default:
			return true
		}
		return false
	})
	return names
}

func unname(parameters *ast.FieldList) {
	if parameters == nil {
		return
	}
	var bare []*ast.Field
	for _, field := range parameters.List {
		bare = append(bare, slices.Repeat([]*ast.Field{{Type: field.Type}}, max(1, len(field.Names)))...)
	}
	parameters.List = bare
}

func TestWhatCountsOfGoSource(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "", `package sample
		const Shown, hidden Kind = 1, 2
		type Kind int
		type Box struct { Lid; Wide, tall int }
		func (b *Box) Fit(wide, tall int, visit func(name string)) (fits bool) { const Inner = 1; return true }
		func (b *Box) shut() {}
		func (lid) Close() {}`, 0)
	require.NoError(t, err)
	assert.Equal(t, []string{
		"go Shown Kind", "go Kind int", "go Box", "go Box embeds Lid", "go Box.Wide int", "go Box.Fit func(int, int, func(string)) bool",
	}, exportsOf(file))
}
